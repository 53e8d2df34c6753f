"""What the launcher loads once, so that its forks start at once."""

import seqtide.cli.worker
import seqtide.worker

seqtide.worker.warm_up()
