/* A board for the manual's firmware: its UART is standard input and output.
   It notes each measurement on standard error, and damages some bytes in both directions. */
#define _POSIX_C_SOURCE 200809L
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { FASTER = 10, DROP_MS = 50, WILD_EVERY = 13, DAMAGE_EVERY = 2500 };

void occupy_station(void);

static char noisy(char byte) {
    static int count;
    return ++count % DAMAGE_EVERY ? byte : byte ^ 1;
}

int uart_read(void) {
    char byte;
    struct pollfd input = {0, POLLIN, 0};
    return poll(&input, 1, 1) == 1 && read(0, &byte, 1) == 1 ? (unsigned char)noisy(byte) : -1;
}

void uart_write(const char *text) {
    char sent[128];
    size_t length = strlen(text);
    for (size_t i = 0; i < length; i++) sent[i] = noisy(text[i]);
    if (write(1, sent, length) < 0) exit(1);
}

uint32_t milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)(FASTER * (now.tv_sec * 1000 + now.tv_nsec / 1000000));
}

static uint32_t measured_at;

bool drop_is_due(void) { return milliseconds() - measured_at >= DROP_MS; }

double measure(char utc[32]) {
    static int count;
    time_t seconds = 1519272000 + 10 * ++count;
    double gravity = 980123456.0 - 60 + 900 * (count % WILD_EVERY == 0);
    for (int i = 0; i < 12; i++) gravity += 10.0 * rand() / RAND_MAX;
    strftime(utc, 32, "%Y-%m-%dT%H:%M:%SZ", gmtime(&seconds));
    fprintf(stderr, "%.3f\n", gravity);
    measured_at = milliseconds();
    return gravity;
}

int main(void) { occupy_station(); }
