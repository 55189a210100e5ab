#include "geometry/stencil.h"

int sps_stencil_extent(sps_stencil stencil, int input_extent) {
    const int room = input_extent + 2 * stencil.pad - stencil.kernel;
    return room < 0 ? 0 : (room / stencil.stride + 1) * stencil.upsample;
}

/* The first output position whose reads start at `position` or later. */
static int first_from(sps_stencil stencil, int position) {
    const int padded = SPS_MAX(position + stencil.pad, 0);
    return (stencil.stride == 1 ? padded : SPS_CEIL_DIV(padded, stencil.stride)) * stencil.upsample;
}

void sps_stencil_reach(sps_stencil stencil, const sps_sites *in, sps_sites *out) {
    uint64_t read[SPS_MAX_GRID_SIDE / 64] = {0};
    for (int y = 0; y < out->height; y++) {
        const int top = y / stencil.upsample * stencil.stride - stencil.pad;
        sps_sites_merge_lines(in, top, top + stencil.kernel, read);
        for (int begin = 0, end = 0; (begin = sps_bits_find(read, in->width, end, true)) < in->width;) {
            end = sps_bits_find(read, in->width, begin, false);
            sps_bits_fill(sps_sites_line(out, y), first_from(stencil, begin - stencil.kernel + 1),
                          SPS_MIN(first_from(stencil, end), out->width));
        }
    }
}

void sps_stencil_sources(sps_stencil stencil, const sps_sites *out, sps_sites *in) {
    if (sps_is_pointwise(stencil)) {
        for (int word = 0; word < in->height * in->words; word++)
            in->bits[word] |= out->bits[word];
        return;
    }

    uint64_t readers[SPS_MAX_GRID_SIDE / 64] = {0};
    for (int y = 0; y < in->height; y++) {
        sps_sites_merge_lines(out, first_from(stencil, y - stencil.kernel + 1), first_from(stencil, y + 1), readers);
        for (int begin = 0, end = 0; (begin = sps_bits_find(readers, out->width, end, true)) < out->width;) {
            end = sps_bits_find(readers, out->width, begin, false);
            const int left = begin / stencil.upsample * stencil.stride - stencil.pad;
            const int right = (end - 1) / stencil.upsample * stencil.stride - stencil.pad + stencil.kernel;
            sps_bits_fill(sps_sites_line(in, y), SPS_MAX(left, 0), SPS_MIN(right, in->width));
        }
    }
}

static int greatest_divisor(int a, int b) {
    while (b != 0) {
        const int rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Without room for a whole period, each position is its own class. */
static sps_repeat settled(sps_repeat repeat) {
    repeat.end = SPS_MIN(repeat.end, repeat.extent);
    return repeat.end - repeat.begin >= repeat.period ? repeat
                                                      : (sps_repeat){repeat.extent, 0, repeat.extent, repeat.extent};
}

sps_repeat sps_repeat_through(sps_stencil stencil, sps_repeat input) {
    return settled((sps_repeat){
        .extent = sps_stencil_extent(stencil, input.extent),
        .begin = first_from(stencil, input.begin),
        .end = first_from(stencil, input.end - stencil.kernel + 1),
        .period = input.period / greatest_divisor(input.period, stencil.stride) * stencil.upsample,
    });
}

sps_repeat sps_repeat_join(sps_repeat a, sps_repeat b) {
    const int period = a.period / greatest_divisor(a.period, b.period) * b.period;
    return settled((sps_repeat){a.extent, SPS_MAX(a.begin, b.begin), SPS_MIN(a.end, b.end), period});
}

int sps_repeat_classes(sps_repeat repeat) {
    return repeat.begin + repeat.period + repeat.extent - repeat.end;
}

int sps_repeat_class(sps_repeat repeat, int position) {
    if (position >= repeat.end)
        return repeat.begin + repeat.period + position - repeat.end;
    return position < repeat.begin ? position : repeat.begin + (position - repeat.begin) % repeat.period;
}

int sps_repeat_first(sps_repeat repeat, int class_index) {
    const int past_period = class_index - repeat.begin - repeat.period;
    return past_period < 0 ? class_index : repeat.end + past_period;
}
