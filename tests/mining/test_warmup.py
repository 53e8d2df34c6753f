import subprocess
import sys
from pathlib import Path

PROGRAM = """
import random, sys
from numba.core.dispatcher import Dispatcher
from mining.test_miner import around_a_word, small
from oracle import columns
from seqtide.settings import Mining
from seqtide.ticker.ticker import Ticker
from seqtide.ticker.warmup import warm_up

def loaded():
    modules = [module for name, module in sys.modules.items() if name.startswith("seqtide.")]
    kernels = {k for module in modules for k in vars(module).values() if isinstance(k, Dispatcher)}
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}

warm_up()
before, cut = loaded(), 0
for seed in range(60):
    events, query = (small if seed % 10 else around_a_word)(random.Random(seed))
    settings = Mining(window_length=2 if seed % 10 else 30, window_count=4, top=1, max_patterns=1, **query)
    cut += sum(not tick.complete for tick in Ticker(settings).replay(columns(events)))
assert before and cut
assert loaded() == before, [name for name, _ in loaded() - before]
"""


def test_no_tick_has_to_load_a_kernel_after_the_warm_up():
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=Path(__file__).parents[1], check=True)
