"""How likely a mention is to deserve a link, learned from the links that the site already has.

A candidate is a mention with one page that it may mean. Those that the authors linked to that page
are the examples to follow. Every sign is counted without the candidate's own page, so a linked
mention looks just as it would with its link taken away. A logistic regression weighs the signs.

Authors who only ever link "Section 5.2" teach it nothing about "DHCP". So the signs are weighed a
second time, with fixed weights, for how plainly the words are the target's subject.
"""

from collections.abc import Iterator

import numpy as np

from linkgraph.analysis.advice.corpus import Corpus
from linkgraph.analysis.advice.counting import Keys, Tally, is_among, mix
from linkgraph.analysis.advice.mentions import find_mentions
from linkgraph.analysis.advice.names import Names, Origin
from linkgraph.analysis.advice.words import Joint, Spans
from linkgraph.store.arrays import Floats, Ints, Longs, Mask

Signs = Iterator[tuple[str, Floats | Longs | Mask]]

# Each sign's two weights. The first is where learning starts, and comes from one regression over
# four manuals, a blog and an MkDocs site. The second is for the subject, and was set by reading.
_WEIGHTS = {
    "pages with the phrase": (-0.5, 0.0),
    "phrase is linked here": (-0.3, 0.0),
    "phrase is ever linked here": (0.7, 0.0),
    "phrase is linked only here": (0.0, 0.0),
    "pages with the spelling": (0.1, 0.0),
    "spelling is linked here": (1.1, 0.0),
    "spelling is ever linked here": (-0.4, 0.0),
    "spelling is linked only here": (-0.4, 0.0),
    "its users link here somehow": (0.3, 0.2),
    "links with the phrase": (0.4, 0.0),
    "source links it elsewhere": (-0.1, -1.0),
    "same word before": (0.2, 0.0),
    "same two words before": (0.3, 0.0),
    "same word before, and look": (0.2, 0.0),
    "same word after": (0.4, 0.0),
    "same kind of name": (0.3, 0.0),
    "same folders": (0.3, 0.0),
    "same target": (0.3, 0.0),
    "same source": (0.8, 0.0),
    "title": (0.6, 3.0),
    "title, as code": (0.0, 1.0),
    "piece of the title": (0.3, 0.9),
    "subheading": (-0.4, 1.1),
    "piece of a subheading": (-1.0, 0.0),
    "term": (-0.2, 0.0),
    "own phrase": (-0.5, 1.5),
    "share of its label": (0.7, 0.6),
    "share of the title": (0.1, 1.2),
    "pages of that name": (-0.3, -0.7),
    "spelled as the name": (0.6, 0.3),
    "one word": (0.7, -1.0),
    "length": (0.7, 0.0),
    "length of a whole label": (0.4, 0.6),
    "rare words": (0.2, 1.0),
    "rare at both ends": (-0.8, 0.0),
    "number out of place": (-1.5, 0.0),
    "number": (0.5, -4.0),
    "times on the target": (0.2, 0.9),
    "target uses it most": (0.1, 0.4),
    "target's share of its use": (-0.7, 1.5),
    "everyday word": (-0.7, -3.5),
    "acronym in the title": (0.0, 1.5),
    "inner capital": (0.1, 1.2),
    "source has that name": (-0.6, -1.0),
    "whole code": (-0.4, 0.0),
    "part of code": (-0.8, -3.0),
    "capital": (-0.1, 0.0),
    "after a dot": (-0.5, -3.0),
    "before a dot": (-1.3, -2.0),
    "beside a hyphen": (-0.8, -0.8),
    "punctuation in the line": (-0.2, -5.0),
    "among capitals": (-0.3, -1.5),
    "inside a longer name": (-1.4, -3.0),
    "first on the page": (0.4, 0.3),
    "times on the source": (0.0, 0.0),
    "similar pages": (2.5, 2.0),
    "target has the words around it": (1.5, 1.0),
    "target links back": (0.5, 0.0),
    "target is a listing": (-0.7, -2.0),
    "constant": (-1.6, -5.0),
}
_PRIOR_STRENGTH = 10.0  # about how many links it takes to move a weight
_LINKED_SHARE = 0.3  # of the mentions that deserve a link, about how many get one
_MOST_BY_SUBJECT, _OFF_SUBJECT = 0.7, 0.48
_FEW_LINKS = 20
_WORDS_IN_A_LABEL = 4
_EVERYDAY_TIMES = 15
_EVERYDAY = 0.5, 1.0  # from where that sign starts to rule a word out, to where it does
_MOST_EXAMPLES = 60_000  # of each kind
_NEWTON_STEPS = 30


class Candidates:
    """Each array has one value for each candidate."""

    def __init__(self, corpus: Corpus, names: Names) -> None:
        mentions, mention, name = find_mentions(corpus, names)
        self._corpus, self._names, self._mentions = corpus, names, mentions
        source, target = mentions.page[mention], names.target[name]
        links = names.links[name] - is_among(mix(name, source), names.linked_from)
        is_named = (links > 0) | (names.origins[name] != Origin.LINK)
        is_named &= (corpus.language[source] == corpus.language[target]) | ~corpus.has_text[target]
        mention, name, links = mention[is_named], name[is_named], links[is_named]
        source, target = source[is_named], target[is_named]

        # Of the matches for one page that lie inside each other, only the longest is a candidate.
        spans, is_own = mentions.spans.take(mention), source == target
        kept = ~_lies_inside(spans, target, np.full(len(name), True)) & ~is_own
        is_whole = names.origins[name] & (Origin.TITLE | Origin.SUBHEADING | Origin.TERM) > 0
        self._is_inside = _lies_inside(spans, source, is_whole | (links > 0))[kept]
        self._names_itself = np.isin(mention[kept], mention[is_own])
        self._times_on_target = np.zeros(len(names.phrase))
        self._times_on_target[name[is_own]] = mentions.times[mention[is_own]]
        self._mention, self.name, self._links = mention[kept], name[kept], links[kept]
        self.source, self.target = source[kept], target[kept]
        self.spans = spans.take(kept)
        link = mentions.link[self._mention]
        self.is_unlinked: Mask = link < 0
        self.is_linked: Mask = corpus.link_target[link] == self.target
        self.pages_are_linked = corpus.has_text_link(self.source, self.target)

    def confidence(self, *, learn: bool) -> Floats:
        """The chance that the site's habits, or else the subject, call for a link."""
        signs = {name: np.asarray(values, np.float32) for name, values in self.signs()}
        habits, subject = np.array([_WEIGHTS[name] for name in signs]).T
        if learn:
            rows, counts = self._examples()
            table = np.column_stack([values[rows] for values in signs.values()]).astype(float)
            habits = fit(table, self.is_linked[rows], counts, habits)
        scores = np.zeros((2, len(self.source)))
        for weights, values in zip(np.column_stack([habits, subject]), signs.values(), strict=True):
            scores += weights[:, np.newaxis] * values
        by_habit = sigmoid(scores[0] - np.log(_LINKED_SHARE))
        # However plain the name, it counts in full only in a sentence on the target's subject.
        is_on_subject = np.minimum(
            signs["target has the words around it"] + signs["similar pages"], 1
        )
        # Authors who have hardly linked anything yet have not passed over such a mention either.
        least = np.interp(self.is_linked.sum(), (0, _FEW_LINKS), (_MOST_BY_SUBJECT, _OFF_SUBJECT))
        by_subject = np.interp(is_on_subject, (0, 1), (least, _MOST_BY_SUBJECT)) * sigmoid(
            scores[1]
        )
        # `class` is no name of the page `Class`, even where it starts a sentence with a capital.
        words, everyday = self._corpus.words, np.interp(signs["everyday word"], _EVERYDAY, (0, 1))
        by_subject *= 1 - everyday
        by_habit *= 1 - everyday * (words.has_capital[self.spans.start] & (signs["capital"] == 0))
        # Weak evidence adds up, but the subject never outbids a strong habit.
        together = 1 - (1 - np.minimum(by_habit, _LINKED_SHARE)) * (1 - by_subject)
        # A few words with no full stop are more often a label or a cell than a sentence.
        is_label = ~words.line_has_stop & (np.bincount(words.line) <= _WORDS_IN_A_LABEL)
        doubt = np.where(is_label[words.line[self.spans.start]], 0.5, 1)
        return np.asarray(np.maximum(by_habit, together) * doubt)

    def _examples(self) -> tuple[Longs, Floats]:
        """An even sample of each kind, and how many candidates each one stands for.

        A page links to another once or twice, so its other mentions say nothing either way.
        """
        rows = [np.flatnonzero(self.is_linked), np.flatnonzero(~self.pages_are_linked)]
        steps = [1 + len(some) // _MOST_EXAMPLES for some in rows]
        rows = [some[::step] for some, step in zip(rows, steps, strict=True)]
        return np.concatenate(rows), np.repeat(np.array(steps, float), list(map(len, rows)))

    def signs(self) -> Signs:
        yield from self._of_other_pages()
        yield from self._of_its_like()
        yield from self._of_the_name()
        yield from self._of_the_place()
        corpus = self._corpus
        yield "similar pages", np.sqrt(corpus.similarity(self.source, self.target))
        yield "target has the words around it", corpus.familiarity(self.spans, self.target)
        yield "target links back", corpus.has_text_link(self.target, self.source)
        yield "target is a listing", corpus.is_listing[self.target]
        yield "constant", np.ones(len(self.source))

    def _of_other_pages(self) -> Signs:
        """What they do with the same phrase, and with the very same spelling and markup."""
        mentions, mention, words = self._mentions, self._mention, self._corpus.words
        # What is linked in a signature or a label says little about the same word in a sentence.
        start = mentions.spans.start
        setting = words.is_code[start], words.line_has_stop[words.line[start]]
        spelling = mix(words.spellings(mentions.spans), *setting)
        for what, key in (("spelling", spelling), ("phrase", mentions.phrase)):
            anywhere = Tally(key, mentions.page)
            to_target = Tally(mix(key[mention], self.target), self.source)
            users, linkers = to_target.other_pages(), to_target.other_pages(self.is_linked)
            all_linkers = anywhere.other_pages(mentions.link >= 0)[mention]
            yield f"pages with the {what}", np.log1p(anywhere.other_pages()[mention])
            yield f"{what} is linked here", np.log((linkers + 0.1) / (users + 1))
            yield f"{what} is ever linked here", linkers > 0
            yield f"{what} is linked only here", np.log((linkers + 0.5) / (all_linkers + 0.5))
        in_any_words = to_target.other_pages(self.pages_are_linked)
        yield "its users link here somehow", np.log((in_any_words + 0.3) / (users + 1))
        yield "links with the phrase", np.log1p(self._links)
        on_the_source = anywhere.on_this_page(mentions.link >= 0)[mention]
        to_here = to_target.on_this_page(self.is_linked)
        is_other = ~self.is_unlinked & ~self.is_linked
        yield "source links it elsewhere", on_the_source > to_here + is_other

    def _of_its_like(self) -> Signs:
        """How much more often than usual other pages link the candidates that are like this."""
        words, source, (start, end) = self._corpus.words, self.source, self.spans
        counts = self.is_linked | ~self.pages_are_linked
        usual = (self.is_linked.sum() + 1) / (counts.sum() + 1)

        def lift(tally: Tally) -> Floats:
            linked, seen = map(tally.on_other_pages, (self.is_linked, counts))
            return np.asarray(np.log((linked + 2) / (seen * usual + 2)))

        before = mix(words.stem[start - 1], words.joint[start])
        look = mix(words.is_number[end - 1], words.is_code[start], words.has_capital[start])
        length, folder = np.log2(end - start).astype(int), self._corpus.folder
        likenesses = {
            "word before": (before,),
            "two words before": (before, words.stem[start - 2]),
            "word after": (words.stem[end], words.joint[end]),
            "kind of name": (length, look, self._names.origins[self.name]),
            "folders": (folder[source], folder[self.target]),
            "target": (self.target,),
        }
        for what, columns in likenesses.items():
            yield f"same {what}", lift(Tally(mix(*columns), source))
        after_these_words = Tally(mix(before, look), source)
        yield "same word before, and look", lift(after_these_words)
        # A number means a version or a section only after words that say so.
        is_usual = after_these_words.other_pages(self.is_linked) > 0
        yield "number out of place", words.is_number[start] & words.is_number[end - 1] & ~is_usual
        yield "same source", lift(Tally(source, self.target))

    def _of_the_name(self) -> Signs:
        names, name, words, spans = self._names, self.name, self._corpus.words, self.spans

        def comes_from(origin: Origin) -> Mask:
            return np.asarray(names.origins[name] & origin > 0)

        is_title, in_title = comes_from(Origin.TITLE | Origin.TYPED), comes_from(Origin.TITLE_PIECE)
        is_subheading = comes_from(Origin.SUBHEADING) & ~is_title & ~in_title
        yield "title", is_title
        yield "title, as code", is_title & words.is_code[spans.start]
        yield "piece of the title", in_title & ~is_title
        yield "subheading", is_subheading
        yield (
            "piece of a subheading",
            comes_from(Origin.SUBHEADING_PIECE) & ~comes_from(Origin.SUBHEADING),
        )
        yield "term", comes_from(Origin.TERM)
        yield "own phrase", comes_from(Origin.OWN_PHRASE) & ~is_title
        yield "share of its label", names.share_of_label[name]
        yield "share of the title", names.share_of_label[name] * (is_title | in_title)
        yield "pages of that name", np.log(np.maximum(names.rivals[name], 1))
        yield "source has that name", self._names_itself
        is_as_spelled = is_among(mix(words.spellings(spans), name), names.spelled)
        yield "spelled as the name", is_as_spelled

        length, rarity = spans.end - spans.start, self._corpus.rarity[words.stem]
        has_inner_capital = spans.sum_of(words.has_inner_capital) > 0
        yield "one word", length == 1
        yield "length", np.log(length)
        yield "length of a whole label", np.log(length) * (is_title | is_subheading)
        yield "rare words", np.log(0.1 + spans.sum_of(rarity))
        yield "rare at both ends", np.minimum(rarity[spans.start], rarity[spans.end - 1])
        yield "number", spans.sum_of(words.is_number) == length
        yield "inner capital", has_inner_capital & is_as_spelled
        yield (
            "acronym in the title",
            has_inner_capital & is_as_spelled & in_title & ~is_title & (length == 1),
        )
        is_plain = (
            words.is_prose & (words.joint == Joint.SPACE) & ~(words.has_capital | words.is_code)
        )
        is_bare = (length == 1) & ~words.is_code[spans.start] & ~has_inner_capital

        def plainness(keys: Ints) -> Floats:
            """How surely the site uses a word as a plain one: mostly so, and often enough."""
            plain, every = np.bincount(keys, is_plain), np.bincount(keys).clip(1)
            sureness = np.minimum(np.log1p(plain) / np.log1p(_EVERYDAY_TIMES), 1)
            return np.asarray(np.sqrt(plain / every) * sureness)[keys[spans.start]]

        is_inflected = ~is_as_spelled & ~words.has_capital[spans.start]
        everyday = np.maximum(plainness(words.stem), plainness(words.spelling) * is_inflected)
        yield "everyday word", is_bare * everyday

        mentions, times = self._mentions, np.maximum(self._times_on_target[name], is_title)
        phrase = mentions.phrase[self._mention]
        yield "times on the target", np.log1p(times)
        yield "target uses it most", np.log((times + 1) / (mentions.most_times[phrase] + 1))
        yield "target's share of its use", np.sqrt(times / (mentions.all_times[phrase] + 1))

    def _of_the_place(self) -> Signs:
        words, (start, end) = self._corpus.words, self.spans
        before, after, capital = words.joint[start], words.joint[end], words.has_capital
        fills_code = words.is_code[start] & words.code_edge[start] & words.code_edge[end]
        yield "whole code", fills_code
        yield "part of code", words.is_code[start] & ~fills_code
        yield "capital", capital[start] & (before < Joint.BREAK)
        follows_one = (
            capital[start - 1] & (before == Joint.SPACE) & (words.joint[start - 1] < Joint.BREAK)
        )
        precedes_one = capital[end] & (after == Joint.SPACE)
        yield "among capitals", capital[start] & (follows_one | precedes_one)
        yield "after a dot", before == Joint.DOT
        yield "before a dot", after == Joint.DOT
        yield "beside a hyphen", (before == Joint.HYPHEN) | (after == Joint.HYPHEN)
        yield "inside a longer name", self._is_inside
        marks = np.bincount(words.line, (words.joint > Joint.SPACE) & ~words.is_code) - 1
        yield "punctuation in the line", (marks / np.bincount(words.line))[words.line[start]] ** 2
        yield "first on the page", self._mentions.is_first[self._mention]
        yield "times on the source", np.log(self._mentions.times[self._mention])


def _lies_inside(spans: Spans, groups: Keys, can_cover: Mask) -> Mask:
    """For each span, whether a longer one of its group covers it."""
    start, end = (groups.astype(np.int64) << 32 | edge for edge in spans)
    order = np.lexsort((-end, start))
    start, end = start[order], end[order]
    reach = np.maximum.accumulate(np.append(0, end * can_cover[order]))
    is_new = (np.diff(start, prepend=-1) != 0) | (np.diff(end, prepend=-1) != 0)
    first_equal = np.maximum.accumulate(np.arange(len(start)) * is_new)
    inside = np.empty(len(start), bool)
    inside[order] = reach[first_equal] >= end
    return inside


def fit(signs: Floats, is_linked: Mask, counts: Floats, prior: Floats) -> Floats:
    """The likeliest weights, by Newton's method. With few examples they stay near the prior."""

    def loss(weights: Floats) -> float:
        errors = np.logaddexp(0, signs @ weights * np.where(is_linked, -1, 1))
        return float(counts @ errors + _PRIOR_STRENGTH * ((weights - prior) ** 2).sum() / 2)

    weights = prior
    for _ in range(_NEWTON_STEPS):
        chances = sigmoid(signs @ weights)
        slope = signs.T @ (counts * (chances - is_linked)) + _PRIOR_STRENGTH * (weights - prior)
        curve = (signs.T * (counts * chances * (1 - chances))) @ signs
        step = np.linalg.solve(curve + _PRIOR_STRENGTH * np.eye(len(prior)), slope)
        before = loss(weights)
        while np.abs(step).max() > 1e-6 and loss(weights - step) > before:
            step /= 2
        weights = weights - step
        if np.abs(step).max() < 1e-3:
            break
    return weights


def sigmoid(scores: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(scores / 2))
