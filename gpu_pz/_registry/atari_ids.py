"""The ids of the Atari games: PettingZoo's, and ale-py's in our namespace of Gymnasium."""

import re

import gymnasium
from gymnasium.envs.registration import EnvSpec

_GAMES = """
adventure air_raid alien amidar assault asterix asteroids atlantis atlantis2 backgammon bank_heist
basic_math battle_zone beam_rider berzerk blackjack bowling boxing breakout carnival casino
centipede chopper_command crazy_climber crossbow darkchambers defender demon_attack donkey_kong
double_dunk earthworld elevator_action enduro entombed et fishing_derby flag_capture freeway frogger
frostbite galaxian gopher gravitar hangman haunted_house hero human_cannonball ice_hockey jamesbond
journey_escape kaboom kangaroo keystone_kapers king_kong klax koolaid krull kung_fu_master
laser_gates lost_luggage mario_bros miniature_golf montezuma_revenge mr_do ms_pacman name_this_game
othello pacman phoenix pitfall pitfall2 pong pooyan private_eye qbert riverraid road_runner robotank
seaquest sir_lancelot skiing solaris space_invaders space_war star_gunner superman surround tennis
tetris tic_tac_toe_3d time_pilot trondead turmoil tutankham up_n_down venture video_checkers
video_chess video_cube video_pinball wizard_of_wor word_zapper yars_revenge zaxxon
"""
_MULTIPLAYER = """
basketball_pong_v3 boxing_v2 combat_plane_v2 combat_tank_v2 double_dunk_v3 entombed_competitive_v3
entombed_cooperative_v3 flag_capture_v2 foozpong_v3 ice_hockey_v2 joust_v3 mario_bros_v3
maze_craze_v3 othello_v3 pong_v3 quadrapong_v4 space_invaders_v2 space_war_v2 surround_v2 tennis_v3
video_checkers_v4 volleyball_pong_v3 warlords_v3 wizard_of_wor_v3
"""
MULTIPLAYER_IDS = tuple(_MULTIPLAYER.split())
# The end of an id, its frames a step, and how often an action sticks.
_FORMS = (
    ("-v0", (2, 5), 0.25),
    ("-v4", (2, 5), 0.0),
    ("NoFrameskip-v0", 1, 0.25),
    ("NoFrameskip-v4", 1, 0.0),
    ("-v5", 4, 0.25),
)
# A saved EnvSpec holds these.
_SINGLE, _VECTOR = "gpu_pz.envs._atari.single:AtariEnv", "gpu_pz.envs._atari.vector:AtariVectorEnv"


def _title(game: str) -> str:
    return game.title().replace("_", "")


def register_atari_ids() -> None:
    for game in _GAMES.split():
        for ending, frameskip, sticky in _FORMS:
            spec = EnvSpec(
                f"gpu_pz/{_title(game)}{ending}",
                _SINGLE,
                kwargs={
                    "game": game,
                    "repeat_action_probability": sticky,
                    "full_action_space": False,
                    "frameskip": frameskip,
                    "max_num_frames_per_episode": 108_000,
                },
                vector_entry_point=_VECTOR if ending == "-v5" else None,
            )
            # `gymnasium.register` would search the whole registry for each.
            gymnasium.registry[spec.id] = spec


def refuse_atari_name(name: str) -> None:
    """For a name that `make` does not know, such as "pong" or "ALE/Pong-v5"."""
    plain = re.sub(r".*/|(noframeskip)?-v\d+$|_", "", name.lower())
    for game in _GAMES.split():
        if game.replace("_", "") == plain:
            raise ValueError(
                f'Unknown environment {name!r}. For the Atari game, use "atari_v0" with the option '
                f'game="{game}", or in Gymnasium the id "gpu_pz/{_title(game)}-v5".'
            )
