/* AMD's AI NICs (Pensando), from the counters of their RDMA ports in sysfs. */
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "devices/amd/sysfs.h"
#include "devices/device.h"

static const char *const counters[] = {
    "rx_rdma_ucast_bytes", "tx_rdma_ucast_bytes",     "rx_rdma_ucast_pkts",  "tx_rdma_ucast_pkts",
    "rx_rdma_cnp_pkts",    "tx_rdma_cnp_pkts",        "tx_rdma_ack_timeout", "resp_tx_pkt_seq_err",
    "req_rx_pkt_seq_err",  "req_rx_impl_nak_seq_err",
};

/* A NIC's `uuid` is the name of its network interface, by which it can be chosen too. */
static void find(struct device_search *search)
{
    char *class = must_format("%s/class/infiniband", search->sysfs_root);
    text_vec folders = folder_list(class);
    uint64_t count;

    vec_each (folder, &folders) {
        char *port = must_format("%s/ports/1/hw_counters", *folder);
        char *net = must_format("%s/device/net", *folder);
        text_vec interfaces = folder_list(net);
        struct device device = {
            .family = &ai_nics, .index = (int)search->devices.count, .handle = port};

        snprintf(device.name, sizeof(device.name), "%s", basename(*folder));
        if (interfaces.count)
            snprintf(device.uuid, sizeof(device.uuid), "%s", basename(interfaces.items[0]));
        if (sysfs_number(port, counters[0], &count))
            free(port);
        else
            vec_push(&search->devices, device);
        text_vec_free(&interfaces);
        free(net);
    }
    text_vec_free(&folders);
    free(class);
}

static void read_counters(const struct device *device, struct sensor_values *values)
{
    for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
        uint64_t count = 0;
        int status = sysfs_number(device->handle, counters[i], &count);
        enum sensor sensor =
            text_ends_with(counters[i], "_bytes") ? SENSOR_NIC_BYTES : SENSOR_NIC_COUNT;

        if (!sensors_want(values, sensor))
            continue;
        sensors_add_named(values, sensor, (double)count, "%s %s", device->name, counters[i]);
        if (status || count == UINT64_MAX)
            snprintf(vec_last(&values->list)->why, sizeof(values->list.items->why), "%s",
                     status ? strerror(-status) : "the driver marks it as unknown");
    }
}

const struct device_family ai_nics = {
    .name = "AI NIC",
    .fix = "choose among those that sonde doctor --gpu lists",
    .find = find,
    .read = read_counters,
};
