/*
 * Where a release of CPython keeps what Sonde reads. scripts/python_layouts.py makes the values,
 * in python_layouts.def, from each release's own headers.
 */
#pragma once

#include "base/common.h"

/* The value of a field that a release lacks. */
#define PYTHON_ABSENT (-1)

/* Offsets in bytes, unless a comment says otherwise. */
struct python_layout {
    uint8_t minor, first_micro; /* it holds until the next row of this minor version */

    /* _PyRuntimeState. From 3.13 on it tells the first one itself, and this is where. */
    int16_t runtime_finalizing, runtime_finalizing_told;

    /* PyThreadState. It has a frame, or in 3.11 and 3.12 a _PyCFrame that has one. */
    int16_t thread_frame, thread_cframe, cframe_frame, cframe_previous;
    int16_t thread_interpreter;

    /* PyFrameObject, and from 3.11 _PyInterpreterFrame. */
    int16_t frame_previous, frame_code, frame_size;
    int16_t frame_instruction; /* an int, of bytes in 3.9 and code units in 3.10; later a pointer */
    int16_t frame_is_entry;    /* 3.11 alone */
    int16_t frame_owner;       /* from 3.11 */
    int16_t owner_generator;   /* a value of the owner */
    int16_t owner_shim;        /* from 3.12: owners from this value up mark a call from C */
    int16_t code_tag_bits;     /* a mask to clear in a frame's pointer to its code */

    /* PyCodeObject. The name is the qualified one from 3.11. */
    int16_t code_name, code_file, code_first_line, code_lines, code_size;
    int16_t code_instructions, code_first_traceable; /* from 3.11 */
    int16_t code_version;                            /* from 3.12 */

    int16_t object_type, object_size, type_basic_size, bytes_data;
    int16_t string_length, string_state, string_ascii_data, string_compact_data;
    int16_t string_kind_mask, string_compact_mask, string_ascii_mask; /* of the state */

    /* From 3.13, _PyRuntime starts with offsets: the one at `at` must be `value`. Ends with 0. */
    struct python_told {
        int16_t at, value;
    } told[20];
};
