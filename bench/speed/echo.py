"""The least that can acknowledge a drop: python echo.py PORT STORE. It commits, then echoes."""

import sqlite3
import sys

import serial

port, rest = serial.Serial(sys.argv[1], 115200), b""
store = sqlite3.connect(sys.argv[2], isolation_level=None)
store.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (line)")
port.write(b"ready\n")
while True:
    *lines, rest = (rest + port.read(port.in_waiting or 1)).split(b"\n")
    for line in lines:
        store.execute("INSERT INTO t VALUES (?)", (line,))
        port.write(line + b"\n")
