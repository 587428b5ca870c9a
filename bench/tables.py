"""Results as Markdown, for the docs."""


def print_table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|---{'|--:' * (len(header) - 1)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |")
