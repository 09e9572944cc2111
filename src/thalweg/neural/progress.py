"""The progress bar of training."""

from thalweg.numerics.progress import ProgressBar


class TrainingBar(ProgressBar):
    """`stage` says what the epochs that `update` reports are for."""

    stage = "training"

    def update(self, done: float, total: int | None, loss: float) -> None:
        """Show that `done` of at most `total` epochs have run."""
        if self.is_due:
            self.show(f"{self.stage}: epoch {int(done):,}, loss {loss:.4g}", done, total)
