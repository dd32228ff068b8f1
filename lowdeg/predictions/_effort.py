def check_effort(model, diagrams, *, force): pass
