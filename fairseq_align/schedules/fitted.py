"""A learning-rate schedule that reaches zero when the updates or the time run out."""

import time
from dataclasses import dataclass, field
from typing import Any, List  # noqa: UP035

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.distributed import utils as distributed
from fairseq.optim.lr_scheduler import FairseqLRScheduler
from omegaconf import II

from fairseq_align.errors import UsageError

SCHEDULE_NAME = "fitted"
_LONGEST_WARMUP = 0.2  # as a share of the whole run
_LARGEST_RESERVE = 0.25


@dataclass
class FittedScheduleConfig(FairseqDataclass):
    """The options of ``--lr-scheduler fitted``."""

    warmup_updates: int = field(
        default=0, metadata={"help": "warm up for N updates, or a fifth of the run if that is less"}
    )
    lr: List[float] = II("optimization.lr")  # noqa: UP006 (omegaconf 2.0 cannot read list[...])
    max_update: int = II("optimization.max_update")
    stop_time_hours: float = II("optimization.stop_time_hours")
    reserve_updates: int = field(
        default=0,
        metadata={
            "help": "stop earlier than --stop-time-hours, leaving the time that N updates take at "
            "the current speed, but at most a quarter of the total"
        },
    )


class FittedSchedule(FairseqLRScheduler):
    """Warm up, then decay linearly to zero at --max-update or --stop-time-hours, if sooner."""

    def __init__(self, cfg: FittedScheduleConfig, optimizer: Any) -> None:
        super().__init__(cfg, optimizer)
        if cfg.max_update <= 0 and cfg.stop_time_hours <= 0:
            raise UsageError(
                f"--lr-scheduler {SCHEDULE_NAME} needs --max-update or --stop-time-hours"
            )
        self._start = time.monotonic()
        self._total_hours = self.hours = cfg.stop_time_hours  # `hours` excludes the reserve

    def state_dict(self) -> dict[str, Any]:
        """Return the state to save, which includes the time spent so far."""
        return {**super().state_dict(), "seconds": time.monotonic() - self._start}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore the state, and continue the clock from the saved time."""
        super().load_state_dict(state_dict)
        self._start = time.monotonic() - state_dict.get("seconds", 0)

    def step_update(self, num_updates: int) -> float:
        """Set the learning rate from the share of updates or of time used, whichever is larger."""
        cfg = self.cfg
        done = num_updates / cfg.max_update if cfg.max_update > 0 else 0.0
        if self._total_hours > 0:
            seconds = self._seconds()
            reserve = cfg.reserve_updates * seconds / max(num_updates, 1) / 3600
            self.hours = self._total_hours - min(reserve, _LARGEST_RESERVE * self._total_hours)
            done = max(done, seconds / (3600 * self.hours))
        warmup = max((num_updates + 1) / max(cfg.warmup_updates, 1), done / _LONGEST_WARMUP)
        rate = cfg.lr[0] * min(warmup, 1) * max(1 - done, 0)
        self.optimizer.set_lr(rate)
        return rate

    def _seconds(self) -> float:
        seconds = time.monotonic() - self._start
        if torch.distributed.is_initialized():
            # All workers must use the same learning rate, so they follow the first one's clock.
            return distributed.broadcast_object(seconds, 0, distributed.get_global_group())
        return seconds
