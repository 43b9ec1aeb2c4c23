/* How our declarations of rocprofiler-sdk are compared with AMD's headers. */
#pragma once

#include <type_traits>

#include "plugins/rocm/rocprofiler_abi.h"

#define SIZE_OF(type, field) sizeof(((type *)nullptr)->field)
#define VALUE(ours, theirs) static_assert(int(ours) == int(ROCPROFILER_##theirs))
#define FIELD(ours, field, theirs, their_field) \
    static_assert(offsetof(ours, field) == offsetof(theirs, their_field) && \
                  SIZE_OF(ours, field) == SIZE_OF(theirs, their_field) && \
                  sizeof(ours) <= sizeof(theirs))

/* Values are passed alike if they are as large, and pointers if they also point to the like. */
template <class Ours, class Theirs> struct alike {
    static constexpr bool value =
        sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>;
};
template <> struct alike<void, void> : std::true_type {
};
template <class Ours, class Theirs> struct alike<Ours *, Theirs *> {
    static constexpr bool compare()
    {
        if constexpr (std::is_void_v<Ours> || std::is_same_v<Ours, rocp_header>)
            return true;
        else
            return alike<Ours, Theirs>::value;
    }
    static constexpr bool value = compare();
};
template <class Result, class... Ours, class TheirResult, class... Theirs>
struct alike<Result(Ours...), TheirResult(Theirs...)> {
    static constexpr bool value =
        alike<Result, TheirResult>::value && (alike<Ours, Theirs>::value && ...);
};

#define FUNCTION(result, name, ...) \
    static_assert(alike<result(__VA_ARGS__), decltype(rocprofiler_##name)>::value);
