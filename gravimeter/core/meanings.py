"""What each flag and reason means, in the words that the terminal, pages and manual share."""

FLAG_MEANINGS = {
    "empty": "no drop was kept",
    "short": "the group has fewer than 20 valid drops",
    "no-scatter": "all kept drops have the same reading",
    "many-rejected": "15 % or more of the drops were rejected",
    "run-cut": "a run of consecutive drops was cut out",
    "two-levels": "the drops lie at two levels, and neither has a clear majority",
    "noisy": "the scatter is far above that of the groups before",
    "offset": "the group's mean is far from those of the groups before",
    "continuation": "these are later drops of a group that had closed",
    "incomplete": "the instrument's numbers show missing drops",
    "uncorrected": "a correction was left out: no drop had its input",
    "interpolated": "a correction was interpolated for drops without its input",
    "clock-jump": "the instrument's clock jumped back before this group or within it",
    "pole-outdated": "the drops are later than the pole table's end",
    "rescued": "the earlier groups were needed to tell the good drops from the bad",
}

REASON_MEANINGS = {
    "invalid": "the value is no measurement, such as NaN or a number that marks a failed drop",
    "quality": "the drop's own quality columns fail a requirement",
    "lof": "the drop's local outlier factor is above the threshold",
    "far": "the drop lies far from the good drops",
    "step": "the drop is in a run at another level",
    "shaking": "the drop is in a run with a larger scatter",
    "stuck": "the drop repeats a reading that is stuck",
    "sigma": "the drop lies too many standard deviations from the mean",
    "mild": "the drop lies more than 1.5 interquartile ranges beyond the quartiles",
    "extreme": "the drop lies more than 3 interquartile ranges beyond the quartiles",
}
