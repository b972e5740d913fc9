# Writes nvidia-smi's report to the file REPORT every INTERVAL seconds. The rename
# keeps the agent from reading half of one. After a failure the last report stays,
# and the agent sees by its age that it is stale.
trap exit TERM
while true; do
  # In the background, since the shell acts on a signal only while it waits.
  timeout -k 5 60 nvidia-smi -q -x > "$REPORT.new" &
  wait $!
  status=$?
  # A whole report counts whatever the status, which a lost GPU makes non-zero.
  # Older drivers then only name that GPU.
  if grep -q -e '</nvidia_smi_log>' -e 'Unable to determine the device handle' "$REPORT.new"; then
    mv "$REPORT.new" "$REPORT"
  else
    echo "nvidia-smi ended with status $status: $(head -c 300 "$REPORT.new")" >&2
  fi
  sleep "$INTERVAL" &
  wait $!
done
