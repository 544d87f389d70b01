#include "io/resize.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Along one axis, each new place is a weighted sum of `taps` old ones, from its first on.
typedef struct {
    size_t taps, *firsts;
    float *weights;
} Filter;

static Filter filter_for(size_t from, size_t to) {
    double scale = (double)from / (double)to, reach = fmax(scale, 1);
    size_t taps = (size_t)fmin(ceil(2 * reach), (double)from);
    Filter filter = {taps, calloc(to, sizeof(size_t)), calloc(to * taps, sizeof(float))};
    for (size_t i = 0; filter.firsts && filter.weights && i < to; i++) {
        double centre = ((double)i + 0.5) * scale - 0.5, total = 0;
        size_t first = (size_t)fmin(fmax(floor(centre - reach) + 1, 0), (double)(from - taps));
        float *weights = filter.weights + i * taps;
        for (size_t tap = 0; tap < taps; tap++)
            total += weights[tap] =
                (float)fmax(1 - fabs((double)(first + tap) - centre) / reach, 0);
        for (size_t tap = 0; tap < taps; tap++) weights[tap] /= (float)total;
        filter.firsts[i] = first;
    }
    return filter;
}

static void add_line(float *restrict sums, const uint8_t *restrict line, float weight,
                     size_t count) {
    enum { TOGETHER = 16 }; // a loop of a known length becomes vectors
    size_t i = 0;
    for (; i + TOGETHER <= count; i += TOGETHER)
        for (size_t j = 0; j < TOGETHER; j++) sums[i + j] += weight * (float)line[i + j];
    for (; i < count; i++) sums[i] += weight * (float)line[i];
}

static void filter_across(uint8_t *to, const float *line, Filter across, size_t width,
                          size_t channels) {
    for (size_t column = 0; column < width; column++)
        for (size_t channel = 0; channel < channels; channel++) {
            const float *from = line + across.firsts[column] * channels + channel;
            float sum = 0.5F;
            for (size_t tap = 0; tap < across.taps; tap++)
                sum += across.weights[column * across.taps + tap] * from[tap * channels];
            *to++ = (uint8_t)(sum < 255 ? sum : 255);
        }
}

uint8_t *resize(uint8_t *pixels, ImageSize size, size_t height, size_t width) {
    if (size.height == height && size.width == width) return pixels;
    size_t count = size.width * size.channels;
    Filter down = filter_for(size.height, height), across = filter_for(size.width, width);
    float *sums = malloc(count * sizeof *sums);
    bool has_room = sums && down.firsts && down.weights && across.firsts && across.weights;
    uint8_t *result = has_room ? malloc(height * width * size.channels) : nullptr;
    for (size_t line = 0; result && line < height; line++) {
        memset(sums, 0, count * sizeof *sums);
        for (size_t tap = 0; tap < down.taps; tap++)
            add_line(sums, pixels + (down.firsts[line] + tap) * count,
                     down.weights[line * down.taps + tap], count);
        filter_across(result + line * width * size.channels, sums, across, width, size.channels);
    }
    free(sums), free(down.firsts), free(down.weights), free(across.firsts), free(across.weights);
    return result;
}
