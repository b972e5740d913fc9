nodeslice translate --root "$MACHINE" > slices.yaml
