"""The NumPy reference for momentum.cl."""


def update(weights, velocities, gradients, rate, momentum, decay, NESTEROV):
    gradients = gradients + decay * weights
    velocities = momentum * velocities - rate * gradients
    step = momentum * velocities - rate * gradients if NESTEROV else velocities
    return {"weights": weights + step, "velocities": velocities}
