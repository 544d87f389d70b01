#include "train/ranking.h"

#include <math.h>
#include <stdlib.h>

static double target_at(const Scores *scores, size_t row) {
    return tensor_get(scores->targets, row, scores->target);
}

static double score_at(const Scores *scores, size_t row) {
    double score = tensor_get(scores->outputs, row, scores->output);
    return isnan(score) ? -INFINITY : score;
}

size_t ranking_positives(const Scores *scores) {
    size_t count = 0;
    for (size_t row = 0; row < scores->targets->rows; row++)
        count += target_at(scores, row) == scores->positive;
    return count;
}

static int by_falling_score(const void *a, const void *b) {
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

// Leaves the different scores of the positive rows, and counts the rows of each at its point.
static size_t sort_positives(const Scores *scores, double *sorted, size_t most, RocPoint *curve) {
    size_t count = 0, different = 0;
    for (size_t row = 0; row < scores->targets->rows && count < most; row++)
        if (target_at(scores, row) == scores->positive) sorted[count++] = score_at(scores, row);
    qsort(sorted, count, sizeof *sorted, by_falling_score);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || sorted[i] != sorted[different - 1]) sorted[different++] = sorted[i];
        curve[2 * different].hits++;
    }
    return different;
}

// Each of those scores has a point for the rows that equal it, and before that one for the gap
// above.
static size_t point_for(const double *sorted, size_t count, double score) {
    if (count == 0 || score < sorted[count - 1]) return 2 * count + 1;
    size_t place = 0;
    for (; count > 1; count -= count / 2)
        place += sorted[place + count / 2 - 1] > score ? count / 2 : 0;
    return 2 * place + 1 + (sorted[place] == score);
}

Ranking ranking_of(const Scores *scores, double threshold, double *room, size_t positives,
                   RocPoint *curve) {
    size_t different = sort_positives(scores, room, positives, curve), negatives = 0;
    Ranking ranking = {.points = 2 * different + 2};
    for (size_t row = 0; row < scores->targets->rows; row++) {
        double target = target_at(scores, row), score = score_at(scores, row);
        if (target == scores->positive) {
            ranking.hits += score >= threshold;
        } else if (!isnan(target)) {
            ranking.false_alarms += score >= threshold;
            curve[point_for(room, different, score)].false_alarms++;
            negatives++;
        }
    }
    RocPoint total = {};
    for (RocPoint *point = curve; point < curve + ranking.points; point++) {
        ranking.auc += point->false_alarms * (total.hits + point->hits / 2);
        total.false_alarms += point->false_alarms, total.hits += point->hits;
        *point = (RocPoint){total.false_alarms / (double)negatives, total.hits / (double)positives};
    }
    ranking.auc /= (double)negatives * (double)positives;
    return ranking;
}
