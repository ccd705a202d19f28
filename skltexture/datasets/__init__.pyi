from ._fetchers import fetch_curet as fetch_curet
from ._fetchers import fetch_kth_tips2 as fetch_kth_tips2
from ._folder import load_folder as load_folder
from ._mosaic import make_mosaic as make_mosaic
from ._synthetic import TEXTURE_KINDS as TEXTURE_KINDS
from ._synthetic import make_texture as make_texture
from ._textures import load_textures as load_textures
from ._tiles import extract_tiles as extract_tiles
