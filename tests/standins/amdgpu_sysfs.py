"""A stand-in for what amdgpu and an AI NIC's driver show in sysfs."""

import ctypes
import struct

U16, U32, U64 = ctypes.c_uint16, ctypes.c_uint32, ctypes.c_uint64


def fields(*groups):
    return [(name, kind) for kind, names in groups for name in names.split()]


def structure(*groups):
    return type("Table", (ctypes.Structure,), {"_fields_": fields(*groups)})


def table_type(revision):
    """gpu_metrics 1.3 to 1.8, laid out field by field as a C compiler would."""
    head = [(U16, "size"), (ctypes.c_uint8, "format revision")]
    if revision == 3:
        return structure(
            *head,
            (U16, "edge hotspot t2 t3 t4 t5 busy memory_busy media_busy watts"),
            (U64, "energy time"),
            (U16 * 7, "mean_clocks"),
            (U16, "clock soc_clock memory_clock c3 c4 c5 c6"),
            (U32, "throttle"),
            (U16, "fan lanes speed padding"),
            (U32, "busy_sum memory_sum"),
            (U64, "hbm firmware_time voltages throttle_bits"),
        )

    def since(first, *groups, last=8):
        return groups if first <= revision <= last else ()

    partition = structure(
        (U32 * 8, "busy"),
        (U16 * (40 if revision == 8 else 32), "jpeg"),
        (U16 * 4, "vcn"),
        (U64 * 8, {7: "a b", 8: "a b c d e"}.get(revision, "a")),
    )
    return structure(
        *head,
        (U16, "hotspot t1 t2 watts busy memory_busy"),
        *since(4, (U16 * 4, "vcn"), last=5),
        *since(5, (U16 * 32, "jpeg"), last=5),
        *since(7, (U64, "most_bandwidth")),
        (U64, "energy time"),
        (U32 * (6 if revision >= 6 else 1), "throttle"),
        (U32, "locks"),
        (U16, "lanes speed xgmi_lanes xgmi_speed"),
        (U32, "busy_sum memory_sum"),
        (U64, "bandwidth_sum bandwidth recoveries replays rollovers"),
        *since(5, (U32, "naks_sent naks_received")),
        (U64 * 8, "xgmi_read xgmi_written"),
        *since(7, (U16 * 8, "link_status"), (U16, "padding")),
        (U64, "firmware_time"),
        (U16, "clock"),
        (U16 * 19, "other_clocks"),
        (U16, "memory_clock partition_count"),
        *since(6, (partition * 8, "partitions"), (U32, "other_end")),
    )


def self_describing(values):
    """Revision 1.9: for each attribute, its id, its type's code and its numbers."""
    unknown = 2**64 - 1
    attributes = [
        (0, "H", [values["hotspot"]]),
        (3, "H", [values["watts"]]),
        (7, "Q", [values["energy"]]),
        (9, "I", [1]),
        (16, "H", [values["lanes"]]),
        (17, "H", [values["speed"]]),
        (23, "Q", [values["bandwidth"]]),
        (29, "Q", [unknown, values["xgmi"], *[unknown] * 6]),
        (30, "Q", [unknown, 2 * values["xgmi"], *[unknown] * 6]),
        (41, "H", [0xFFFF, 0xFFFF, 22, *[0xFFFF] * 37]),
        (42, "H", [11, 0xFFFF, 0xFFFF, 0xFFFF]),
    ]
    body = b"".join(
        struct.pack(
            f"<Q{len(numbers)}{kind}",
            "B_H_I_Q".index(kind) << 20 | number << 10 | len(numbers),
            *numbers,
        )
        for number, kind, numbers in attributes
    )
    return struct.pack("<HBBi", 8 + len(body), 1, 9, len(attributes)) + body


def table(revision, energy=2**40, xgmi=1000):
    """What is not set is all ones, as the driver leaves it."""
    values = {"hotspot": 71, "watts": 300, "busy": 90, "memory_busy": 40, "energy": energy}
    values |= {"clock": 1700, "memory_clock": 1600, "lanes": 16, "speed": 320, "bandwidth": 12}
    if revision == 9:
        return self_describing({**values, "xgmi": xgmi})
    kind = table_type(revision)
    made = kind.from_buffer_copy(b"\xff" * ctypes.sizeof(kind))
    made.size, made.format, made.revision = ctypes.sizeof(kind), 1, revision
    for name, value in values.items():
        setattr(made, name, value)
    if revision >= 4:
        made.xgmi_read[1], made.xgmi_written[1] = xgmi, 2 * xgmi
        engines = made.partitions[0] if revision >= 6 else made
        engines.vcn[0] = 11
        if revision >= 5:
            engines.jpeg[2] = 22
    return bytes(made)


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())


def add_gpu(root, number, bus, revision):
    """GPU `number` in KFD's order, where node 0 is the CPU. Gives the folder of its sensors."""
    device = root / f"devices/pci0000:00/0000:{bus:02x}:00.0"
    properties = {
        "cpu_cores_count": 0,
        "simd_count": 416,
        "gfx_target_version": 90010 if revision == 3 else 90402,
        "location_id": bus << 8,
        "domain": 0,
        "drm_render_minor": 128 + number,
        "unique_id": 0xABC0 + number,
    }
    write(
        root / "class/kfd/kfd",
        {
            "topology/nodes/0/properties": "cpu_cores_count 8\nsimd_count 0",
            f"topology/nodes/{number + 1}/gpu_id": 1000 + number,
            f"topology/nodes/{number + 1}/properties": "\n".join(
                f"{name} {value}" for name, value in properties.items()
            ),
            f"proc/77/sdma_{1000 + number}": 500,
        },
    )
    write(
        device,
        {
            "product_name": "Instinct stand-in",
            "gpu_busy_percent": 90,
            "mem_busy_percent": 40,
            "mem_info_vram_used": (3 + number) << 30,
            "gpu_metrics": table(revision),
            "hwmon/hwmon3/temp1_label": "edge",
            "hwmon/hwmon3/temp1_input": 50000,
            "hwmon/hwmon3/temp2_label": "junction",
            "hwmon/hwmon3/temp2_input": 71000,
            "hwmon/hwmon3/power1_average": 300_000_000,
            "hwmon/hwmon3/freq1_input": 1_700_000_000,
            "hwmon/hwmon3/freq2_input": 1_600_000_000,
        },
    )
    render = root / f"class/drm/renderD{128 + number}"
    render.mkdir(parents=True)
    (render / "device").symlink_to(f"../../../{device.relative_to(root)}")
    return device


NIC_COUNTERS = [
    *(f"{way}_rdma_{what}" for way in ("rx", "tx") for what in ("ucast_bytes", "ucast_pkts")),
    *("rx_rdma_cnp_pkts", "tx_rdma_cnp_pkts", "tx_rdma_ack_timeout", "resp_tx_pkt_seq_err"),
    *("req_rx_pkt_seq_err", "req_rx_impl_nak_seq_err"),
]


def add_nic(root, name, interface):
    folder = root / "class/infiniband" / name
    write(folder / "ports/1/hw_counters", dict.fromkeys(NIC_COUNTERS, 65535))
    (folder / "device/net" / interface).mkdir(parents=True)
    return folder / "ports/1/hw_counters"
