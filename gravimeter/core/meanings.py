"""What each flag means, in the words that the terminal, the pages and the manual share."""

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
