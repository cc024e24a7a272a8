"""Kernel CPU for a slider redraw, against the same figure through `ipywidgets.interact`."""

import json

from jupyter_client.manager import start_new_kernel

# Runs in a real kernel, so that both sides pay for their messages and their image encoding.
SCRIPT = """
import json, random, time
import ipywidgets, pkuq
from pkuq.figures import coverage_scenes, propagation_scenes
%matplotlib inline
import matplotlib.pyplot as plt
plt.close(plt.figure())  # registers the inline image formatter

def cost(controls, moves):
    chooser, changes, began = random.Random(1), 0, time.process_time()
    while changes < moves:
        control = chooser.choice(list(controls.values()))
        before = control.value
        if hasattr(control, "options"):
            control.index = chooser.randrange(len(control.options))
        else:
            control.value = chooser.uniform(control.min, control.max)
        changes += control.value != before
    return (time.process_time() - began) / moves

rows = []
for name in NAMES:
    build = getattr(coverage_scenes, name, None) or getattr(propagation_scenes, name)
    # The leanest use of interact: the figure is built and laid out once, and only redrawn.
    scene = build()
    scene.figure.canvas.draw()
    scene.figure.set_layout_engine("none")
    def draw(**values):
        print(scene.update(**values))
        display(scene.figure)
    ours, theirs = (getattr(pkuq.widgets, name)() for _ in range(2))
    for control in theirs.controls.values():
        control.unobserve(theirs._changed, "value")
    ipywidgets.interact(draw, **theirs.controls)
    rows.append([f"Redraw {name}", cost(ours.controls, 100), cost(theirs.controls, 15), 0.2])
    assert not ours.problem.value
print("RESULT", json.dumps(rows))
"""
NAMES = [
    "correlated_draws",
    "variance_terms",
    "raw_against_log",
    "coverage_simulation",
    "bias_and_width",
]


def rows() -> list[tuple[str, float, float, float]]:
    manager, client = start_new_kernel()
    printed = []
    try:
        reply = client.execute_interactive(
            f"NAMES = {NAMES}\n{SCRIPT}",
            output_hook=lambda message: printed.append(message["content"].get("text", "")),
        )
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    if reply["content"]["status"] != "ok":
        raise RuntimeError(reply["content"]["evalue"])
    return [tuple(row) for row in json.loads("".join(printed).partition("RESULT")[2])]
