/* The flags of rocprofv3 that sonde counters lacks, and what to use in their place. */
#pragma once

/* Ends with NULL flags. */
extern const struct refusal {
    const char *flags, *instead;
} counters_refusals[];
