"""What each flag and reason means, in the words that the terminal, pages and manual share."""

FLAG_MEANINGS = {
    "empty": "no drop was kept",
    "short": "fewer than 20 valid drops",
    "no-scatter": "all kept drops are equal",
    "many-rejected": "15 % or more of the drops were rejected",
    "run-cut": "a run of consecutive drops was cut out",
    "two-levels": "two levels, with no clear majority",
    "noisy": "scatter far above that of recent groups",
    "offset": "the whole group lies far from recent groups",
    "continuation": "later drops of a group that had closed",
    "incomplete": "the instrument's numbers show missing drops",
    "uncorrected": "a correction was left out: no drop had its input",
    "interpolated": "a correction was interpolated for drops without its input",
    "clock-jump": "the instrument's clock jumped back before this group or within it",
    "pole-outdated": "the drops are later than the pole table's end",
    "rescued": "most drops were bad; those like the earlier groups' were kept",
}

REASON_MEANINGS = {
    "invalid": "the value is no measurement, such as NaN or a number that marks a failed drop",
    "quality": "the drop's own quality columns fail a requirement",
    "lof": "the drop's local outlier factor is above the threshold",
    "far": "the drop lies far from the good drops, although other drops lie near it",
    "step": "the drop is in a run at another level",
    "shaking": "the drop is in a run with a larger scatter",
    "stuck": "the drop repeats a reading that is stuck",
    "sigma": "the drop lies too many standard deviations from the mean",
    "mild": "the drop lies more than 1.5 interquartile ranges beyond the quartiles",
    "extreme": "the drop lies more than 3 interquartile ranges beyond the quartiles",
}
