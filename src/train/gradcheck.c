#include "train/gradcheck.h"

#include "ops/shared.h"
#include "train/step.h"

enum { MOST_CHECKS_IN_A_PARAMETER = 1000 };

// The central difference is the more exact, unless the second derivative jumps, as ELU's does.
typedef struct {
    double central, left, right;
} Difference;

static Difference difference(const Pass *pass, char *weight, double middle, double step) {
    Dtype dtype = pass->program->kernels->dtype;
    double original = number_get(weight, dtype, 0), losses[4];
    const double offsets[4] = {-2, -1, 1, 2};
    for (int i = 0; i < 4; i++) {
        number_set(weight, dtype, 0, original + offsets[i] * step);
        program_note_change(pass->program);
        losses[i] = pass_all(pass) - middle;
    }
    number_set(weight, dtype, 0, original);
    program_note_change(pass->program);
    return (Difference){(8 * (losses[2] - losses[1]) - (losses[3] - losses[0])) / (12 * step),
                        (losses[0] - 4 * losses[1]) / (2 * step),
                        (4 * losses[2] - losses[3]) / (2 * step)};
}

// At a kink, such as ReLU's at zero, there is no slope to compare with. The step shrinks to get
// past a kink that is near, and a weight that sits right on one counts as correct.
static double relative_error(const Pass *pass, char *weight, double loss, double claimed) {
    const double steps[] = {1e-4, 1e-6};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        Difference found = difference(pass, weight, loss, steps[i]);
        // Below this floor a difference of two losses is mostly rounding.
        double floor = 1e-8 * fmax(fabs(loss), 1e-8) / steps[i];
        double size = fmax(fmax(fabs(claimed), fabs(found.central)), floor);
        double error =
            fmin(fabs(claimed - found.central), fabs(claimed - (found.left + found.right) / 2));
        if (!(fabs(found.left - found.right) > 1e-6 * size)) return error / size;
    }
    return 0;
}

// Detached values can be held still only for as many examples as the workspace has.
GradientError gradcheck(const Pass *given, char *gradient) {
    const Program *program = given->program;
    Pass pass = *given;
    if (program->has_detach) pass.rows = smaller(pass.rows, program->workspace.capacity);
    double loss = step_gradient(&pass, gradient, false);
    pass.goal = GOAL_LOSS;
    pass.holds_detached = true;
    GradientError worst = {0, 0};
    for (size_t i = 0; i < program->parameters.count; i++) {
        const Node *parameter = program->parameters.nodes[i];
        size_t count = shape_count(&parameter->shape);
        size_t checks = is_learned(parameter) ? smaller(count, MOST_CHECKS_IN_A_PARAMETER) : 0;
        for (size_t check = 1; check <= checks && !program->caller->failed; check++) {
            size_t number = count * check / checks - 1;
            size_t offset = parameter->offset + shared_locate(parameter, number).offset;
            double claimed = number_get(gradient + offset, program->kernels->dtype, 0);
            double error = relative_error(&pass, program->block + offset, loss, claimed);
            if (!(error <= worst.error)) worst = (GradientError){error, parameter->first + number};
            if (isnan(error)) return worst;
        }
    }
    return worst;
}
