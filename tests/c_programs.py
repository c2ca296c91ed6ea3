"""Compile a header from `to_c`, with warnings as errors, and call it."""

import ctypes
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

WARNINGS = (
    "-Werror -Wall -Wextra -pedantic -Wconversion -Wsign-conversion -Wshadow -Wcast-qual "
    "-Wdouble-promotion -Wfloat-equal -Wundef -Wvla"
)
CLASSIFY = """
const char *name_of(int position) { return model_class_name(position); }
void run(const real *X, int n_rows, float *out) {
    for (int row = 0; row < n_rows; row++, X += MODEL_N_FEATURES, out += MODEL_N_CLASSES + 1) {
        out[0] = (float)model_predict(X);
        model_predict_proba(X, out + 1);
    }
}
"""
REGRESS = """
void run(const real *X, int n_rows, float *out) {
    for (int row = 0; row < n_rows; row++) out[row] = model_predict(X + row * MODEL_N_FEATURES);
}
"""


def compile_c(folder, source, *flags, compiler="cc"):
    """The file that the compiler makes of `source`, which may include headers in the folder."""
    if not shutil.which(compiler):
        pytest.skip(f"there is no compiler named {compiler}")
    (folder / "main.c").write_text(source, encoding="utf-8")
    made = folder / f"made{len(list(folder.iterdir()))}"  # a library is loaded once by each name
    done = subprocess.run(
        [compiler, *flags, "-o", made, folder / "main.c"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return made


def load(folder, header, *flags):
    (folder / "model.h").write_text(header, encoding="utf-8")
    source = (
        f'#include "model.h"\ntypedef {"double" if "const double *" in header else "float"} real;'
    )
    source += CLASSIFY if "#define MODEL_N_CLASSES" in header else REGRESS
    flags = "-std=c99", "-shared", "-fPIC", *WARNINGS.split(), *flags
    return ctypes.CDLL(compile_c(folder, source, *flags))


def run(library, rows, n_classes=0, dtype=np.float32):
    """For each row the prediction, then any probabilities."""
    rows = np.ascontiguousarray(rows, dtype)
    out = np.zeros((len(rows), 1 + n_classes), np.float32)
    library.run(rows.ctypes, len(rows), out.ctypes)
    return out


ON_AVR = """
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include "model.h"
static const float rows[][MODEL_N_FEATURES] = {ROWS};
static void put(int character) { while (!(UCSR0A & 1 << UDRE0)); UDR0 = character; }
int main(void) {
    UCSR0B = 1 << TXEN0;
    put('<');
    for (unsigned row = 0; row < sizeof rows / sizeof *rows; row++)
        put('0' + model_predict(rows[row]));
    put('>'); put('\\n');
    cli(); sleep_mode();
}
"""


def run_on_avr(folder, header, rows):
    """The classes that a simulated ATmega328P, which has 2 KB of RAM, predicts for a few rows."""
    if not shutil.which("simavr"):
        pytest.skip("there is no simavr; on Debian, install gcc-avr, avr-libc and simavr")
    (folder / "model.h").write_text(header, encoding="utf-8")
    source = ON_AVR.replace("ROWS", ",".join("{" + ",".join(map(str, row)) + "}" for row in rows))
    flags = "-mmcu=atmega328p", "-std=c99", "-Os", "-Wall", "-Wextra", "-Werror"
    command = ["simavr", "-m", "atmega328p", "-f", "16000000"]
    made = compile_c(folder, source, *flags, compiler="avr-gcc")
    done = subprocess.run([*command, made], capture_output=True, text=True, timeout=60)
    return list(map(int, re.search(r"<(\d*)>", done.stdout + done.stderr)[1]))


def as_inputs(X, schema):
    """A frame as the floats that the docs prescribe."""

    def column(feature):
        given = X[feature.name]
        if any(isinstance(level, str) for level in feature.levels):
            codes = {level: code for code, level in enumerate(feature.levels)}
            return [np.nan if pd.isna(each) else codes.get(each, -1) for each in given]
        if feature.kind == "date":
            return (given - pd.Timestamp(0)).dt.total_seconds()
        return given.to_numpy(float, na_value=np.nan)

    return np.column_stack([column(feature) for feature in schema.source.features])
