<?xml version="1.0" encoding="UTF-8"?>
<!-- Written for the tests: two sockets, with a switch, a GPU and a NIC on the first. -->
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x00000003,,0x0000000f" gp_index="1">
    <info name="DMISysVendor" value="Example Systems"/>
    <info name="DMIProductName" value="GX-2"/>
    <info name="DMIProductSerial" value="SERIAL-OF-THE-MACHINE"/>
    <info name="Architecture" value="x86_64"/>
    <object type="Package" os_index="0" cpuset="0x0000000f" gp_index="2">
      <info name="CPUVendor" value="GenuineIntel"/>
      <info name="CPUModel" value="Example CPU"/>
      <info name="CPUModelNumber" value="143"/>
      <object type="NUMANode" os_index="2" subtype="HBM" cpuset="0x0000000f" gp_index="3" local_memory="17179869184"/>
      <object type="NUMANode" os_index="0" cpuset="0x0000000f" gp_index="4" local_memory="68719476736">
        <page_type size="4096" count="16777216"/>
        <page_type size="2097152" count="8"/>
      </object>
      <object type="L3Cache" cpuset="0x0000000f" cache_size="8388608" depth="3" cache_type="0">
        <object type="L1Cache" cpuset="0x00000005" cache_size="49152" depth="1" cache_type="1">
          <object type="Core" os_index="0" cpuset="0x00000005"/>
        </object>
        <object type="L1Cache" cpuset="0x0000000a" cache_size="49152" depth="1" cache_type="1">
          <object type="Core" os_index="1" cpuset="0x0000000a"/>
        </object>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[10-14]">
        <object type="Bridge" bridge_type="1-1" depth="1" pci_busid="0000:10:01.0" pci_type="0604 [8086:352a] [0000:0000] 00">
          <object type="Bridge" bridge_type="1-1" depth="2" pci_busid="0000:11:00.0" pci_type="0604 [1000:c030] [0000:0000] 00">
            <object type="Bridge" bridge_type="1-1" depth="3" pci_busid="0000:12:00.0" pci_type="0604 [1000:c030] [0000:0000] 00">
              <object type="PCIDev" pci_busid="0000:13:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1" pci_link_speed="4.0">
                <info name="PCISlot" value="5"/>
                <object type="OSDev" name="nvml0" osdev_type="1">
                  <info name="GPUModel" value="NVIDIA H100 80GB HBM3"/>
                  <info name="NVIDIAUUID" value="GPU-00000000-1111-2222-3333-444444444440"/>
                </object>
                <object type="OSDev" name="cuda0" subtype="CUDA" osdev_type="5">
                  <info name="GPUModel" value="NVIDIA H100 80GB HBM3"/>
                  <info name="CUDAGlobalMemorySize" value="83000000"/>
                </object>
              </object>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" pci_busid="0000:12:01.0" pci_type="0604 [1000:c030] [0000:0000] 00">
              <object type="PCIDev" pci_busid="0000:14:00.0" pci_type="0207 [15b3:1021] [15b3:0001] 00">
                <object type="OSDev" name="ib0" osdev_type="2">
                  <info name="Port" value="1"/>
                </object>
                <object type="OSDev" name="mlx5_0" osdev_type="3">
                  <info name="Port1State" value="4"/>
                  <info name="Port1LID" value="0x12"/>
                </object>
              </object>
            </object>
          </object>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x00000003,,0x0" gp_index="5">
      <object type="NUMANode" os_index="1" cpuset="0x00000003,,0x0" gp_index="6" local_memory="68719476736"/>
      <object type="Core" os_index="0" cpuset="0x00000003,,0x0"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0001:[80-80]">
        <object type="PCIDev" pci_busid="0001:80:01.0" pci_type="1200 [1002:74a1] [1002:74a1] 00">
          <object type="OSDev" name="rsmi0" subtype="RSMI" osdev_type="1">
            <info name="RSMIVRAMSize" value="1048576"/>
            <info name="AMDUUID" value="0000000000000000"/>
          </object>
          <object type="OSDev" name="rsmi1" subtype="RSMI" osdev_type="1">
            <info name="RSMIVRAMSize" value="1048576KiB"/>
          </object>
        </object>
        <object type="PCIDev" pci_busid="0001:80:02.0" pci_type="0108 [144d:a80a] [144d:0001] 00">
          <object type="OSDev" name="nvme0c0n1" subtype="Disk" osdev_type="0">
            <info name="Size" value="1000000"/>
            <info name="Model" value="Example NVMe"/>
          </object>
        </object>
        <object type="PCIDev" pci_busid="0001:80:03.0" pci_type="0200 [15b3:101a] [15b3:0001] 00">
          <object type="OSDev" name="eth1" osdev_type="2">
            <info name="Address" value="02:00:5e:10:00:01"/>
          </object>
        </object>
      </object>
    </object>
    <object type="OSDev" name="eth0" osdev_type="2">
      <info name="Address" value="02:00:5e:10:00:01"/>
    </object>
    <object type="OSDev" name="sda" subtype="Disk" osdev_type="0"/>
    <object type="OSDev" name="dax0.0" osdev_type="0"/>
    <object type="OSDev" name="../../../proc" osdev_type="2"/>
    <object type="Misc" subtype="MemoryModule" os_index="0">
      <info name="DeviceLocation" value="A1"/>
      <info name="Size" value="67108864KiB"/>
      <info name="Type" value="DDR5"/>
    </object>
  </object>
  <distances2 type="NUMANode" nbobjs="3" kind="5" name="NUMALatency" indexing="os">
    <indexes length="6">0 2 1 </indexes>
    <u64values length="18">10 13 21 14 10 23 </u64values>
    <u64values length="9">21 23 10 </u64values>
  </distances2>
  <memattr name="ReadBandwidth" flags="5">
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="3" value="800000"/>
    <memattr_value target_obj_type="NUMANode" target_obj_gp_index="4" value="200000"/>
  </memattr>
</topology>
