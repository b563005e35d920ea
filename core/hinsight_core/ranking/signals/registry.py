"""The signals that rankers weigh. Each may build on those before it."""

from hinsight_core.ranking.signals.als import Als
from hinsight_core.ranking.signals.content import Content
from hinsight_core.ranking.signals.dislikes import Dislikes
from hinsight_core.ranking.signals.ease import Ease
from hinsight_core.ranking.signals.habits import Habits
from hinsight_core.ranking.signals.popularity import Popularity
from hinsight_core.ranking.signals.protocol import Signal
from hinsight_core.ranking.signals.recent import RecentWalks
from hinsight_core.ranking.signals.trending import Trending
from hinsight_core.ranking.signals.vectors import Vectors
from hinsight_core.ranking.signals.visibility import Visibility
from hinsight_core.ranking.signals.walks import Walks

SIGNALS: tuple[type[Signal], ...] = (
    Ease,
    Als,
    Content,
    Vectors,
    Popularity,
    Visibility,
    Walks,
    Trending,
    RecentWalks,
    Habits,
    Dislikes,
)
