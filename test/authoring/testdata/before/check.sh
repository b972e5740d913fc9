# A delivery of four, of which one has a badly seated GPU and one lacks a GPU.
mkdir rack
for n in 1 2 3 4; do cp -a "$MACHINE" gpu-$n; done
echo 8 > gpu-3/sys/bus/pci/devices/0000:14:00.0/current_link_width
echo '32.0 GT/s PCIe' > gpu-3/sys/bus/pci/devices/0000:14:00.0/current_link_speed
rm gpu-4/sys/bus/pci/devices/0000:94:00.0
for n in 1 2 3 4; do nodeslice snapshot --root gpu-$n rack/gpu-$n.tar.gz; done
