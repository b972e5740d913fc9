# The machine has lost a GPU since last week.
nodeslice snapshot --root "$MACHINE" last-week.tar.gz
cp -a "$MACHINE" today
rm today/sys/bus/pci/devices/0000:14:00.0
