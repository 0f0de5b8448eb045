"""The NumPy reference for momentum.cl."""


def update(weights, velocities, gradients, settings, NESTEROV):
    push = settings.rate * (gradients + settings.decay * weights)
    velocities = settings.momentum * velocities - push
    step = settings.momentum * velocities - push if NESTEROV else velocities
    return {"weights": weights + step, "velocities": velocities}
