"""How ale-py sets the console up for each game."""

from dataclasses import dataclass, replace

# fmt: off
ACTIONS = (
    "NOOP", "FIRE", "UP", "RIGHT", "LEFT", "DOWN", "UPRIGHT", "UPLEFT", "DOWNRIGHT", "DOWNLEFT",
    "UPFIRE", "RIGHTFIRE", "LEFTFIRE", "DOWNFIRE",
    "UPRIGHTFIRE", "UPLEFTFIRE", "DOWNRIGHTFIRE", "DOWNLEFTFIRE",
)
# fmt: on
_OHMS = 790_196


@dataclass(frozen=True)
class Game:
    """Attributes:
    cartridge: Its size or its way to switch banks, and whether it has RAM of its own.
    minimal: The actions that do something, as places in `ACTIONS` in base 18.
    rows: The picture's, where they are not the usual number.
    paddle_ohms: A paddle's greatest resistance, or 0 for joysticks.
    four_paddles: Whether a paddle game has paddles in the second port too, turned right down.
    swapped: Whether the player has the second paddle or joystick.
    blanks_edge: Whether an HMOVE blackens the left edge.
    """

    cartridge: str
    minimal: str = "0123456789abcdefgh"
    difficulties: str = "0"
    is_pal: bool = False
    rows: int | None = None
    first_line: int = 34
    paddle_ohms: int = 0
    four_paddles: bool = True
    swapped: bool = False
    blanks_edge: bool = True
    has_fire: bool = True

    @property
    def height(self) -> int:
        return self.rows or (250 if self.is_pal else 210)

    @property
    def has_extra_ram(self) -> bool:
        return self.cartridge.endswith("+RAM")

    def actions(self, full_action_space: bool) -> list[str]:
        if full_action_space:
            return [name for name in ACTIONS if self.has_fire or "FIRE" not in name]
        return [ACTIONS[int(digit, len(ACTIONS))] for digit in self.minimal]


GAMES = {
    "adventure": Game("4K", difficulties="0123", is_pal=True),
    "air_raid": Game("4K", "0134bc", is_pal=True),
    "alien": Game("4K", difficulties="0123"),
    "amidar": Game("4K", "012345abcd", difficulties="03"),
    "assault": Game("4K", "01234bc"),
    "asterix": Game("F8", "023456789"),
    "asteroids": Game("F8", "01234567abcdef", difficulties="03", blanks_edge=False),
    "atlantis": Game("4K", "01bc"),
    "atlantis2": Game("4K", "01bc"),
    "backgammon": Game("4K", "134", difficulties="3", paddle_ohms=1_000_000),
    "bank_heist": Game("4K", difficulties="0123"),
    "basic_math": Game("2K", "012345", difficulties="023"),
    "battle_zone": Game("F8", blanks_edge=False),
    "beam_rider": Game("F8", "0123467bc", difficulties="01"),
    "berzerk": Game("4K"),
    "blackjack": Game("2K", "0125", difficulties="0123", paddle_ohms=795_000, four_paddles=False),
    "bowling": Game("2K", "0125ad", difficulties="01"),
    "boxing": Game("2K", difficulties="0123"),
    "breakout": Game("2K", "0134", difficulties="01", paddle_ohms=_OHMS),
    "carnival": Game("4K", "0134bc", rows=214, first_line=26),
    "casino": Game("4K", "0125", difficulties="0123", paddle_ohms=_OHMS, four_paddles=False),
    "centipede": Game("F8"),
    "chopper_command": Game("4K", difficulties="01"),
    "crazy_climber": Game("F8", "023456789", difficulties="01"),
    "crossbow": Game("F6", difficulties="01"),
    "darkchambers": Game("F6+RAM", blanks_edge=False),
    "defender": Game("4K", difficulties="01"),
    "demon_attack": Game("4K", "0134bc", difficulties="01"),
    "donkey_kong": Game("4K"),
    "double_dunk": Game("F6"),
    "earthworld": Game("F8"),
    "elevator_action": Game("F8+RAM"),
    "enduro": Game("4K", "0134589bc"),
    "entombed": Game("4K", difficulties="02"),
    "et": Game("F8", difficulties="0123"),
    "fishing_derby": Game("2K", difficulties="0123"),
    "flag_capture": Game("2K"),
    "freeway": Game("2K", "025", difficulties="01"),
    "frogger": Game("4K", "02345", difficulties="01"),
    "frostbite": Game("4K"),
    "galaxian": Game("F8", "0134bc", difficulties="01"),
    "gopher": Game("4K", "01234abc", difficulties="01"),
    "gravitar": Game("F8"),
    "hangman": Game("4K", difficulties="01"),
    "haunted_house": Game("4K", difficulties="01"),
    "hero": Game("F8"),
    "human_cannonball": Game("2K", difficulties="01"),
    "ice_hockey": Game("4K", difficulties="0123"),
    "jamesbond": Game("E0"),
    "journey_escape": Game("4K", "023456789bcdefgh", difficulties="01", rows=230),
    "kaboom": Game("2K", "0134", paddle_ohms=_OHMS),
    "kangaroo": Game("F8"),
    "keystone_kapers": Game("4K", "0123456789abcd", is_pal=True),
    "king_kong": Game("4K", "012345", is_pal=True),
    "klax": Game("F6+RAM", is_pal=True),
    "koolaid": Game("4K", "023456789"),
    "krull": Game("F8"),
    "kung_fu_master": Game("F8", "0234589bcdefgh"),
    "laser_gates": Game("4K", is_pal=True),
    "lost_luggage": Game("4K", "023456789", difficulties="01", has_fire=False),
    "mario_bros": Game("F8"),
    "miniature_golf": Game("2K", difficulties="01"),
    "montezuma_revenge": Game("E0"),
    "mr_do": Game("F8", "012345abcd", is_pal=True),
    "ms_pacman": Game("F8", "023456789", blanks_edge=False),
    "name_this_game": Game("4K", "0134bc", difficulties="01"),
    "othello": Game("2K", "0123456789", difficulties="02"),
    "pacman": Game("4K", "02345", difficulties="01", is_pal=True),
    "phoenix": Game("F8", "01345bcd"),
    "pitfall": Game("4K"),
    "pong": Game("2K", "0134bc", difficulties="0123", paddle_ohms=_OHMS, swapped=True),
    "pooyan": Game("4K", "0125ad", rows=220, first_line=26),
    "private_eye": Game("F8", difficulties="0123"),
    "qbert": Game("4K", "012345", difficulties="01", first_line=40),
    "riverraid": Game("4K", difficulties="01"),
    "road_runner": Game("F6"),
    "robotank": Game("FE"),
    "seaquest": Game("4K", difficulties="01"),
    "sir_lancelot": Game("F8", "0134bc", is_pal=True),
    "skiing": Game("2K", "034", has_fire=False),
    "solaris": Game("F6"),
    "space_invaders": Game("4K", "0134bc", difficulties="01"),
    "space_war": Game("2K", is_pal=True),
    "star_gunner": Game("4K"),
    "superman": Game("4K", difficulties="0123"),
    "surround": Game("2K", "02345", difficulties="0123", swapped=True),
    "tennis": Game("2K", difficulties="0123"),
    "tetris": Game("2K", "01345"),
    "tic_tac_toe_3d": Game("2K", "0123456789", difficulties="02"),
    "time_pilot": Game("F8", "012345abcd", difficulties="012"),
    "trondead": Game("4K", difficulties="01"),
    "turmoil": Game("4K", "0123456789bc"),
    "tutankham": Game("E0", "02345abc"),
    "up_n_down": Game("F8", "0125ad", difficulties="0123", first_line=30),
    "venture": Game("4K", difficulties="0123"),
    "video_checkers": Game("4K", "16789"),
    "video_chess": Game("4K", "0123456789"),
    "video_cube": Game("4K", difficulties="01"),
    "video_pinball": Game("4K", "012345abc", difficulties="01"),
    "wizard_of_wor": Game("4K", "012345abcd", difficulties="01", swapped=True),
    "word_zapper": Game("4K", difficulties="0123"),
    "yars_revenge": Game("4K", difficulties="01"),
    "zaxxon": Game("F8"),
}
# multi-agent-ale-py has four more ROMs, and sets a few of the others up in its own way.
FOR_SEVERAL = {
    **GAMES,
    "combat": Game("2K", is_pal=True, rows=256, first_line=39),
    "flag_capture": replace(GAMES["flag_capture"], minimal="0123456789"),
    "joust": Game("F8"),
    "maze_craze": Game("4K", is_pal=True),
    "warlords": Game("4K", "0134bc", paddle_ohms=_OHMS),
    "wizard_of_wor": replace(GAMES["wizard_of_wor"], minimal="12345abcd"),
}
# The games that ale-py has and that are refused here, with the reason.
INEXACT = {
    "pitfall2": "its cartridge has a processor of its own, which is not emulated",
}
