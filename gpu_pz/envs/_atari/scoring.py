"""Each game's score, lives and end, in the language that formulas.py describes.

They were found by setting RAM in ale-py 0.12.1 and watching what it reports, so they keep its
oddities. Once a game is over its lives are `lives_when_over`, which is 0 unless it is set.
"""

import numpy as np
from numpy.typing import NDArray

from gpu_pz.envs._atari.formulas import by_game, tabulate

_GAMES = """
adventure
    won = won or xB9 == 0x12; reward = won; lives = 1; over = xB9 == 0x12 or xE0 == 2
air_raid
    score = bcd(xA8, xA9, xAA); lives = 1; over = xA7 == 255
alien
    score = 10 * decimal(0 if d == 0x80 else d >> 3 for d in (x83, x85, x87, x89, x8B))
    lives = xC0 & 15; over = lives == 0
amidar
    score = bcd(xDB, xDA, xD9); lives = xD6 & 15; over = xD6 == 0x80
assault
    score = bcd(x80, x81, x82); lives = xE5; over = lives == 0
asterix
    score = bcd(xDE, xDF, xE0); lives = xD3 & 15; over = lives == 1 and xC7 == 1
asteroids
    score = 10 * bcd(xBD, xBE); lives = xBC >> 4; over = lives == 0
    if reward < 0: reward = reward + 100_000
atlantis
    lives = xF1; over = lives == 255
    if not over: score = bcd(xA1, xA3, xA2) * 100
atlantis2
    lives = xF1; over = lives == 255
    if not over: score = bcd(xA3, xA2, xA1)
backgammon
    if x80 == 0xF1 or x8E == 15:
        black = pieces(1, x81, x8D) + pieces(1, x8F, x9B) + x8E
        white = pieces(-1, x81, x8D) + pieces(-1, x8F, x9B) - x80
        if black & 255 == 15 and white & 255 == 15: over = 1; reward = 1 if x80 == 0xF1 else -1
    lives = 1
bank_heist
    score = bcd(xD8, xD9, xDA); lives = xD5; over = lives == 0 and xCE == 1
basic_math
    score = bcd(x84); lives = 1; over = x86
battle_zone
    score = digits(x9E >> 4, x9E, x9D >> 4) * 1000; lives = xBA & 15; over = lives == 0
beam_rider
    score = bcd(x8B, x8A, x89); over = x85 == 255
    if x85 + 2 != lives or x8C == 1: lives = x85 + 1
berzerk
    score = bcd(xDD, xDE, xDF); lives = xDA + 1; over = xDA == 255
blackjack
    score = 0 if x86 == 0x0B and x89 == 0xBB else bcd(x86, x89); lives = 1
    over = score >= 1000 or x86 == 0x0B and x89 == 0xBB
bowling
    score = bcd(xA6, xA1); over = xA4 > 0x10
boxing
    mine = 100 if x92 == 0xC0 else bcd(x92); theirs = 100 if x93 == 0xC0 else bcd(x93)
    score = mine - theirs; over = mine == 100 or theirs == 100 or x90 >> 4 == 0 and x91 == 0
breakout
    score = bcd(xCC & 15, xCD); lives = xB9; began = began or lives == 5
    over = began and lives == 0
carnival
    score = 10 * bcd(xAD, xAE); over = x83 == 0
casino
    score = bcd(x8C, x95); lives = 1
    if xD4 == 3: over = score and x9E == 0xAA
    else:
        over = score == 0 or xD3 & 0x80 and x9E
        if xD3 & 0x80: reward = last_reward
    last_reward = reward
centipede
    score = bcd(xF4, xF5, xF6); reward = max(reward, 0)
    lives = (xED >> 4 & 7) + 1; over = xA6 & 0x40
chopper_command
    score = bcd(xEC, xEE) * 100; lives = xE4 & 15
    began = began or xC2 & 1; over = began and lives == 0
crazy_climber
    score = 100 * decimal(d for d in (x85, x84, x83, x82)); reward = max(reward, 0)
    lives = xAA; over = lives == 0
crossbow
    score = bcd(x8B, x8C, x8D); lives = 1; over = xE7 == 0x82
darkchambers
    lives = 1; shown = 10 * bcd(xCF, xCC)
    if xD5 < level or shown < score: over = 1
    else: score = shown; level = xD5; over = over or xCA & 31 == 0
defender
    score = digits(xA1, xA0, x9F, x9E, x9D, x9C); lives = xC2; over = lives == 0
demon_attack
    score = 0 if x81 == 0xAB and x83 == 0xCD and x85 == 0xEA else bcd(x81, x83, x85)
    lives = xF2 + 1; over = xF2 == 0 and xF1 == 0xBD
donkey_kong
    score = 100 * bcd(x87, x88); lives = xA3; over = lives == 0 and x8F == 3 and x8B == 0x1F
double_dunk
    score = bcd(xF6) - bcd(xF7); over = max(bcd(xF6), bcd(xF7)) >= 24 and xFE == 0xE7
earthworld
    score = bcd(xA7); lives = 1; over = score == 10
elevator_action
    score = bcd(x87, x88, x89); lives = x83; over = lives == 0 and x81
enduro
    score = 0 if xAD == 0 else 300 * xAD - 100 - bcd(xAC, xAB); over = xAF == 255
entombed
    score = xE3; lives = 1; over = xC7 & 3 == 0
et
    score = bcd(xDF, xE0, xE1); lives = (xE5 + 129 & 255) - 128; over = lives == 0 and x80 == 8
fishing_derby
    score = bcd(xBD) - bcd(xBE); over = xBD == 0x99 or xBE == 0x99
flag_capture
    score = bcd(xEA); lives = 1; over = xEB == 0
freeway
    score = bcd(xE7); reward = min(max(reward, 0), 1); over = x96 == 1
frogger
    score = bcd(xCC, xCE); lives = xD0; over = lives == 255
frostbite
    score = bcd(xC8, xC9, xCA); lives = (xCC & 15) + 1; over = lives == 1 and xF1 & 0x80
galaxian
    score = bcd(xAC, xAD, xAE); lives = xB9 + 1; over = xBF & 0x80
    if reward < 0: reward = reward + 1_000_000
gopher
    score = bcd(xB0, xB1, xB2); lives = (xB4 & 1) + (xB4 >> 1 & 1) + (xB4 >> 2 & 1)
    over = lives == 0
gravitar
    score = bcd(x87, x88, x89); lives = x84 + 1 if x81 else 6; over = x81 == 1
hangman
    score = bcd(xEB) - bcd(xEC); lives = 1; over = reward or last == 255 and xF1 == 0; last = xF1
haunted_house
    reward = 100 * (x99 == 0x44) - (bcd(x82) != matches); matches = bcd(x82)
    lives = x96; over = lives == 0 or x99 == 0x44
hero
    score = bcd(xB7, xB8, xB9); lives = xB3; over = lives == 0
human_cannonball
    score = bcd(xB6); lives = 1; over = score == 7 or bcd(xB7) == 7
ice_hockey
    score = bcd(x8A) - bcd(x8B); reward = min(reward, 1); over = x86 == 0 and x87 == 0
jamesbond
    score = bcd(xDE, xDD, xDC); lives = (x86 & 15) + 1; over = lives == 1 and x8C == 0x68
journey_escape
    score = bcd(x90, x91, x92); over = x95 == 0 and x96 == 0
    if reward == 50_000: reward = 0
kaboom
    score = bcd(xA3, xA4, xA5); lives = 1; over = xA1 == 0 or score == 999_999
kangaroo
    score = bcd(xA7, xA8) * 100; lives = (xAD & 7) + 1; over = xAD == 255
keystone_kapers
    score = bcd(x9B, x9C); lives = x96; over = lives == 0 and x88 == 0
king_kong
    score = bcd(x82, x83); lives = xEE; over = lives == 0
klax
    score = bcd(x10B6, x10B5, x10B4); lives = 1
    room = count(0, x10B3, x10CB) or count(2, x10B3, x10CB) or count(6, x10B3, x10CB)
    room = room or count(10, x10B3, x10CB) or count(14, x10B3, x10CB)
    over = x10EE and x10EE == x10E9 or x109D == 0x99 or x10A8 == 4 and room == 0
koolaid
    score = 100 * bcd(x80, x81); over = xD1 == 0x80
krull
    score = bcd(x9C, x9D, x9E); lives = (x9F & 7) + 1
    over = x9F == 0 and xA2 == 3 and x80 == 0x80
kung_fu_master
    score = bcd(x98, x99, x9A); lives = (x9D & 7) + 1; over = x9D == 255
laser_gates
    score = bcd(x80, x81, x82); over = x83 == 0
lost_luggage
    score = bcd(x94, x95, x96); lives = xCA
    over = lives == 0 and xC8 == 10 and xA5 == 0 and xA9 == 0
mario_bros
    score = 100 * bcd(x89, x8A); lives = x87; over = lives == 0
miniature_golf
    if xAF != hole:
        reward = carried + shown - before; reward = par - reward if reward else 0
        hole = xAF; before = shown; carried = 0; over = over or hole == 0
    if x88: par = bcd(x88)
    else:
        if bcd(x87) < shown: carried = carried + shown
        shown = bcd(x87)
    lives = 1
montezuma_revenge
    score = bcd(x93, x94, x95); lives = (xBA & 7) + 1; over = xBA == 0 and xFE == 0x60
mr_do
    score = 10 * bcd(x83, x82); lives = xDB; over = xDA == 0x40
ms_pacman
    score = bcd(xFA, xF9, xF8); lives = (xFB & 7) + 1; over = xFB & 15 == 0 and xA7 == 0x53
name_this_game
    score = bcd(xC4, xC5, xC6); lives = xC7 & 7; over = lives == 0
othello
    score = bcd(xCE) - bcd(xD0); lives = 1; idle = 0 if xC0 else idle + 1; over = idle > 50
pacman
    score = bcd(xD0, xCE, xCC); lives = x98 + 1; over = x98 == 0 and xE4 == 0x3F
phoenix
    score = bcd(xC9, xC8, xC7 & 0xF0); lives = xCB & 7; over = xCC == 0x80
pitfall
    score = bcd(xD5, xD6, xD7); lives = 3 if x80 >> 4 == 10 else 2 if x80 >> 4 == 8 else 1
    over = x80 >> 4 == 0 and x9E
pitfall2
    score = bcd(xC7, xC8, xC9); lives = 1; over = score == 199_000
pong
    score = x8E - x8D; over = x8D == 21 or x8E == 21
pooyan
    score = bcd(x88, x89, x8A); lives = (x96 & 7) + 1; over = x96 == 0 and x98 == 5
private_eye
    score = bcd(xC8, xC9, xCA); over = xC2 > 1
qbert
    over = x88 == 0xFE or x88 == 2 and last == 255
    if (last - 1) & 255 == x88: lives = lives - 1
    last = x88
    if not over: score = bcd(xD9, xDA, xDB)
riverraid
    score = decimal(d >> 3 if d & 7 == 0 and d < 80 else 0 for d in (xCD, xCF, xD1, xD3, xD5, xD7))
    lives = 4 if xC0 == 0x58 else 1 if xC0 == 0x59 else (xC0 >> 3) + 1
    over = xC0 == 0x58 and last == 0x59; last = xC0
road_runner
    score = digits(xCC, xCB, xCA, xC9) * 100; lives = (xC4 & 7) + 1
    over = lives == 1 and (xB9 or xBD)
robotank
    score = 12 * xB6 + xB5; lives = (xA8 & 15) + 1; over = xA8 == 0 and xB4 == 255
seaquest
    score = bcd(xB8, xB9, xBA); lives = xBB + 1; over = xA3
sir_lancelot
    score = bcd(x9E, x9F, xA0); lives = xA9; over = lives == 0 and xA7 == 0xA0
skiing
    score = -(xE8 * 6000 + bcd(xE9, xEA)); over = x91 == 255
solaris
    score = bcd(xDE, xDD, xDC) * 10; lives = xD9 & 15; over = xD9 == 0
space_invaders
    score = bcd(xE6, xE8); lives = xC9; over = lives == 0 or x98 & 0x80
    if reward < 0: reward = reward + 10_000
space_war
    score = bcd(xA7); lives = 1; over = score == 10 or x80 == 0
star_gunner
    score = digits(x86, x85, x84, x83) * 100; began = began or x87 == 5
    lives = x87 & 15 if began else 5; over = x87 == 0
superman
    lives = 1; over = x80 == 0xAC and x81 == 0xF2 and x9F & 0x40
    if over: reward = 5999 - 60 * bcd(xE3) - bcd(xE2)
surround
    score = bcd(xF7) - bcd(xF6); lives = 1; over = bcd(xF6) == 10 or bcd(xF7) == 10
tennis
    score = xC5 - xC6
    if xC7 - xC8 != games: reward = xC7 - xC8 - games
    games = xC7 - xC8
    over = xC7 >= 6 and games >= 2 or xC8 >= 6 and games <= -2 or xC7 == 7 or xC8 == 7
tetris
    score = bcd(xF2, xF1); reward = max(reward, 0); over = xF3 & 0x80
tic_tac_toe_3d
    if xFE == 0x10 and xFF == 0xF3: reward = 1 if xE1 == 8 else -1
    lives = 1; over = over or reward or count(0, x9A, xD9) == 0
time_pilot
    score = bcd(x8F, x8D) * 100; over = xA0
    if x80 & 15 == 2: lives = (x8B & 7) + 1
trondead
    score = bcd(xBD, xBE, xBF); lives = 5 - xC8; over = lives == 0
turmoil
    score = 10 * (bcd(x8A, x89) + xD3); lives = xB9; over = lives == 0 and xC5 == 1
tutankham
    score = bcd(x9A, x9C); lives = x9E & 3; over = x9E == 0 and x81 != 0x84
up_n_down
    score = bcd(x80, x81, x82); lives = (x86 & 15) + 1; over = lives == 1 and x94 > 0x40
venture
    score = bcd(xC7, xC8) * 100; lives = (xC6 & 7) + 1
    over = xC6 == 0 and xCD == 255 and xBF & 0x80
video_checkers
    black = count(0x10, x80, x87) or count(0x10, x89, x90) or count(0x10, x92, x99)
    black = black or count(0x20, x80, x87) or count(0x20, x89, x90) or count(0x20, x92, x99)
    black = black or count(0x10, x9B, xA2) or count(0x20, x9B, xA2)
    white = count(0x90, x80, x87) or count(0x90, x89, x90) or count(0x90, x92, x99)
    white = white or count(0xA0, x80, x87) or count(0xA0, x89, x90) or count(0xA0, x92, x99)
    white = white or count(0x90, x9B, xA2) or count(0xA0, x9B, xA2)
    lives = 1; over = over or black == 0 or white == 0
    if over: reward = 1 if (black == 0) == (mode > 10) else -1
video_chess
    if xE1 == 0x82 and xEE < 2: reward = -1 if xEE else 1; over = 1
    lives = 1
video_cube
    faces = (count(xA0, xA0, xA8) == 9) + (count(xA9, xA9, xB1) == 9)
    faces = faces + (count(xB2, xB2, xBA) == 9) + (count(xBB, xBB, xC3) == 9)
    score = faces + (count(xC4, xC4, xCC) == 9) + (count(xCD, xCD, xD5) == 9)
    lives = 1; over = score == 6
    if last == 255 and xDB == 0: reward = -1; over = 1
    last = xDB
video_pinball
    score = bcd(xB4, xB2, xB0); lives = 4 + (xA8 & 1) - (x99 & 7); over = xAF & 1
wizard_of_wor
    shown = bcd(x88, x86); score = 100 * (shown - 8000 if shown >= 8000 else shown)
    over = x8D & 15 == 0 and xF4 == 0xF8
    if xD7 & 1 == 0: lives = x8D & 15
word_zapper
    if xCF: score = 130 - (xDC + 128 & 255); last_reward = reward; over = score == 3 or xDE == 0
    reward = last_reward; lives = 1
yars_revenge
    score = bcd(xE0, xE1, xE2); lives = x9E >> 4; over = lives == 0
zaxxon
    score = bcd(xE8, xE9) * 100; lives = xEA & 7; over = lives == 0
"""

# What clearing the score sets to other than 0, where a frame can show it.
_AT_FIRST: dict[str, dict[str, int]] = {
    "adventure": {"lives_when_over": 1},
    "beam_rider": {"lives": 3},
    "qbert": {"lives": 4, "last": 2},
    "time_pilot": {"lives": 5},
    "wizard_of_wor": {"lives": 3},
}

_FORMULAS = by_game(_GAMES)

SCORED = frozenset(_FORMULAS)


def scoring_table(game: str, mode: int) -> NDArray[np.int32]:
    """What scoring.cuh reads as `w.scoring`. Its shape is the same for every game."""
    return tabulate(_FORMULAS[game], _AT_FIRST.get(game, {}), mode)
