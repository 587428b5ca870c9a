"""What a user would write instead, each as its own process: python peers.py NAME ARGUMENT..."""

import sys


def _relay(source, endpoint):
    import serial
    import zmq

    publisher = zmq.Context().socket(zmq.PUB)
    publisher.sndhwm = 0
    publisher.bind(endpoint)
    return serial.Serial(source, 115200, timeout=0.2), publisher


def _lines(port, publisher):
    """By readline. While none comes, say that it is ready."""
    while True:
        if line := port.readline():
            yield line
        else:
            publisher.send_multipart([b"status", b"{}"])


def lab_script(source, endpoint):
    import numpy as np
    import zmq
    from sklearn.neighbors import LocalOutlierFactor

    port, publisher = _relay(source, endpoint)
    group = []
    for line in _lines(port, publisher):
        cells = line.split(b",")
        group.append(float(cells[5]))
        if cells[2] == cells[3]:
            values, group = np.array(group), []
            kept = values[
                LocalOutlierFactor(10).fit(values[:, None]).negative_outlier_factor_ >= -2
            ]
            publisher.send(b"group", zmq.SNDMORE)
            publisher.send_json(
                {"mean": kept.mean(), "precision": kept.std(ddof=1) / len(kept) ** 0.5}
            )


def readline_relay(source, endpoint):
    port, publisher = _relay(source, endpoint)
    for line in _lines(port, publisher):
        publisher.send_multipart([b"drop", line])


def bare_relay(source, endpoint):
    """The floor: it reads in chunks, and neither checks, judges nor stores."""
    import os
    import select

    port, publisher = _relay(source, endpoint)
    rest = b""
    while True:
        if not select.select([port], [], [], 0.2)[0]:
            publisher.send_multipart([b"status", b"{}"])
            continue
        *lines, rest = (rest + os.read(port.fileno(), 65536)).split(b"\n")
        for line in lines:
            publisher.send_multipart([b"drop", line])
            if b",100,100," in line:
                publisher.send_multipart([b"group", b"{}"])


def _campaign(means, errors):
    import numpy as np

    mean = np.average(means, weights=errors**-2)
    print(mean, np.average((means - mean) ** 2, weights=errors**-2) ** 0.5)


def pandas_astropy(path, engine, times):
    import pandas as pd
    from astropy.stats import sigma_clip

    table = pd.read_csv(path, engine=engine, usecols=["gravity"] if times == "no times" else None)
    if times != "no times":
        print(pd.to_datetime(table["time"][:: 1 if times == "every time" else 100]).max())
    kept = sigma_clip(table["gravity"].to_numpy().reshape(-1, 100), axis=1)
    _campaign(kept.mean(1), kept.std(1, ddof=1) / kept.count(1) ** 0.5)


def pandas_sklearn(path):
    import pandas as pd
    from sklearn.neighbors import LocalOutlierFactor

    def reduce(values):
        kept = values[
            LocalOutlierFactor(10).fit(values.to_numpy()[:, None]).negative_outlier_factor_ >= -2
        ]
        return pd.Series({"mean": kept.mean(), "error": kept.sem()})

    sets = (
        pd.read_csv(path, sep="\t", skiprows=3, index_col=False)
        .groupby("Set")["Gravity"]
        .apply(reduce)
        .unstack()
    )
    _campaign(sets["mean"], sets["error"])


def box_plot(table):
    q1, q3 = (row for _, row in table.quantile([0.25, 0.75]).iterrows())
    return ((table < q1 - 1.5 * (q3 - q1)) | (table > q3 + 1.5 * (q3 - q1))).any(axis=1)


def avf(table):
    score = sum(column.map(column.value_counts()) for _, column in table.items())
    q1, q3 = score.quantile([0.25, 0.75])
    return score < q1 - 1.5 * (q3 - q1)


def pandas_screen(path, strategy, columns, out):
    import pandas as pd

    table = pd.read_csv(path, engine="pyarrow")
    rejected = {"box-plot": box_plot, "avf": avf}[strategy](table[columns.split(",")])
    table[~rejected].to_csv(out, index=False)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
