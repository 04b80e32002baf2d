"""Each game's rewards and end with several players, in the language that formulas.py describes.

They were found by setting RAM in multi-agent-ale-py 0.1.12 and watching what it reports, so they
keep its oddities.
"""

import numpy as np
from numpy.typing import NDArray

from gpu_pz.envs._atari.formulas import by_game, tabulate

_GAMES = """
boxing
    mine = 100 if x92 == 0xC0 else bcd(x92); theirs = 100 if x93 == 0xC0 else bcd(x93)
    score = mine - theirs; reward2 = -reward
    over = mine == 100 or theirs == 100 or x90 >> 4 == 0 and x91 == 0
combat
    score = bcd(xA1) - bcd(xA2); reward2 = -reward; over = x88 == 0 or xA1 == 0x99 or xA2 == 0x99
double_dunk
    score = bcd(xF6) - bcd(xF7); reward2 = -reward
    over = max(bcd(xF6), bcd(xF7)) >= 24 and xFE == 0xE7
    if x89 > 0 and x89 < 0x40: waited = 0
    waited = waited + 1
    if waited > 120:
        waited = 0; reward = 0 if x89 & 0x40 else -1; reward2 = -1 if x89 & 0x40 or x89 == 0 else 0
entombed
    if mode == 3: reward = xEF > section; reward2 = reward; section = xEF
    else: score = (xC7 & 3) - (xC7 >> 4 & 3); reward2 = -reward
    over = xC7 & 3 == 0 or xC7 & 0x30 == 0
flag_capture
    score = bcd(xAB); score2 = bcd(xEB); over = xAB == 0x99 or xEB == 0x99
ice_hockey
    score = bcd(x8A) - bcd(x8B); reward2 = -reward; over = x86 == 0 and x87 == 0
joust
    score = bcd(x83, x85, x87); score2 = bcd(x84, x86, x88); out = (x81 >> 7) + 2 * (x82 >> 7)
    over = x81 == 255 and x82 == 255 or max(score, score2) >= 990_000
mario_bros
    score = 100 * bcd(x89, x8A); score2 = 100 * bcd(x8B, x8C)
    out = (x87 == 0) + 2 * (x88 == 0); over = out == 3
maze_craze
    if xEA & 0x40 and not out & 1: out = out + 1; reward = -1
    if xEB & 0x40 and not out & 2: out = out + 2; reward2 = -1
    over = out == 3
    if (xEC == 255) != (xED == 255):
        over = 1
        if out == 0: reward = 1 if xEC == 255 else -1; reward2 = -reward
        elif out == 2: reward = 1
        else: reward2 = 1
othello
    score = bcd(xCE) - bcd(xD0); reward2 = -reward; idle = 0 if xC0 else idle + 1; over = idle > 75
    waited = 1 if reward else waited + 1
    if waited == 600: waited = 0; reward = -(xC0 == 255); reward2 = -1 - reward
pong
    score = x8E - x8D; reward2 = -reward; over = x8D == 21 or x8E == 21
    waited = waited + 1 if x8C < 16 else 0
    if waited == 120: waited = 0; reward = reward - (x92 > 0); reward2 = reward2 - (x92 == 0)
    reward3 = reward; reward4 = reward2
space_invaders
    score = bcd(xE6, xE8); score2 = bcd(xE7, xE9); over = xC9 == 0 or x98 & 0x80
    if reward < 0: reward = reward + 10_000
    if reward2 < 0: reward2 = reward2 + 10_000
space_war
    score = bcd(xA7) - bcd(xA8); reward2 = -reward
    over = bcd(xA7) == 10 or bcd(xA8) == 10 or x80 == 0
surround
    score = bcd(xF7) - bcd(xF6); reward2 = -reward; over = bcd(xF6) == 10 or bcd(xF7) == 10
tennis
    score = xC5 - xC6
    if xC7 - xC8 != games: reward = xC7 - xC8 - games; server = not server
    games = xC7 - xC8; reward2 = -reward
    over = xC7 >= 6 and games >= 2 or xC8 >= 6 and games <= -2 or xC7 == 7 or xC8 == 7
    waited = waited + 1 if xCC else 1
    if waited == 180: waited = 0; reward = server - 1; reward2 = -server
video_checkers
    black = count(0x10, x80, x87) or count(0x10, x89, x90) or count(0x10, x92, x99)
    black = black or count(0x20, x80, x87) or count(0x20, x89, x90) or count(0x20, x92, x99)
    black = black or count(0x10, x9B, xA2) or count(0x20, x9B, xA2)
    white = count(0x90, x80, x87) or count(0x90, x89, x90) or count(0x90, x92, x99)
    white = white or count(0xA0, x80, x87) or count(0xA0, x89, x90) or count(0xA0, x92, x99)
    white = white or count(0x90, x9B, xA2) or count(0xA0, x9B, xA2)
    waited = waited + 1 if (xC0 >= 16) == turn else 1; turn = xC0 >= 16
    if waited > 600: waited = 0; reward = turn - 1; reward2 = -turn
    if black == 0 or white == 0: over = 1; reward = 1 if black else -1; reward2 = -reward
warlords
    before = out; out = (xEE >> 7) + (xEE >> 5 & 2) + (xEE >> 3 & 4) + (xEE >> 1 & 8)
    over = (out & 1) + (out >> 1 & 1) + (out >> 2 & 1) + (out >> 3) >= 3
    reward = (before & 1) - 1 if out & 1 else over
    reward2 = (before >> 1 & 1) - 1 if out & 2 else over
    reward3 = (before >> 2 & 1) - 1 if out & 4 else over
    reward4 = (before >> 3) - 1 if out & 8 else over
wizard_of_wor
    shown = bcd(x88, x86); score = 100 * (shown - 8000 if shown >= 8000 else shown)
    shown = bcd(x87, x85); score2 = 100 * (shown - 8000 if shown >= 8000 else shown)
    if xD7 & 1 == 0: out = (out & 2) + (x8D & 15 == 0)
    if xD6 & 1 == 0: out = (out & 1) + 2 * (x8C & 15 == 0)
    over = x8D & 15 == 0 and x8C & 15 == 0 and xF4 == 0xF8
"""
_FORMULAS = by_game(_GAMES)


def scoring_table(game: str, mode: int, players: int) -> NDArray[np.int32]:
    return tabulate(_FORMULAS[game], {}, mode, players)
