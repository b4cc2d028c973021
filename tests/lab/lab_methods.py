"""A user's methods, which can be told to misbehave and to log where they ran."""

import os
import time
from pathlib import Path

import numpy as np
from lab_settings import CUT
from sklearn.base import BaseEstimator

from focibench import Dataset


def log(kind, *values):
    if path := os.environ.get("LAB_LOG"):
        with Path(path).open("a") as file:
            where = os.environ.get("LAB_WORKER") or os.environ.get("SLURM_JOB_PARTITION")
            print(kind, where, os.getpid(), *values, file=file)


class Screen(BaseEstimator):
    def __init__(self, seconds=0.0, fault=None, random_state=None):
        self.seconds, self.fault, self.random_state = seconds, fault, random_state

    def fit(self, X, y):
        log("select", self.random_state, os.environ["OPENBLAS_NUM_THREADS"])
        print("methods may print")
        time.sleep(self.seconds)
        if self.random_state % 4 == 0 and not os.environ.get("LAB_MENDED"):
            if self.fault == "raise":
                raise ZeroDivisionError("a bad seed")
            if self.fault == "crash":
                os.abort()
            if self.fault == "hang":
                time.sleep(600)
        self.support_ = np.abs(np.corrcoef(X, y, rowvar=False)[-1, :-1]) > CUT
        X *= 0  # must not reach the next method
        return self

    def get_support(self):
        return self.support_


class Mean(BaseEstimator):
    def __init__(self, n_components=1, device="auto"):
        self.n_components, self.device = n_components, device

    def fit(self, X):
        log("fit", self.device)
        return self

    def transform(self, X):
        return X.mean(axis=1, keepdims=True)


def toy(rng, *, n=40, p=6):
    X = rng.normal(size=(n, p))
    return Dataset(X, X[:, 0] + rng.normal(size=n), signals=[0])


def leaky(rng, *, magnitude):
    data = toy(rng)
    return Dataset(data.X + magnitude[1], data.y, data.signals)
