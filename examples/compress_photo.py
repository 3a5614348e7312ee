"""Redraw a photo in a few learned colors, and save it as a palette PNG. Needs Pillow.

python examples/compress_photo.py [PHOTO] --colors 16 --out compressed.png
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from sklearn.datasets import load_sample_image

import untaught as ut

parser = argparse.ArgumentParser(description="Redraw a photo in a few learned colors.")
parser.add_argument("photo", nargs="?", help="default: scikit-learn's sample, china.jpg")
parser.add_argument("--colors", type=int, default=16, help="1 to 256")
parser.add_argument("--out", type=Path, default=Path("compressed.png"))
options = parser.parse_args()
if not 1 <= options.colors <= 256:
    parser.error("a palette holds 1 to 256 colors")
if options.out.exists():
    parser.error(f"{options.out} exists; choose another --out")

if options.photo:
    try:
        photo = np.asarray(ImageOps.exif_transpose(Image.open(options.photo)).convert("RGB"))
    except OSError as error:
        parser.error(str(error))
else:
    photo = load_sample_image("china.jpg")
pixels = photo.reshape(-1, 3).astype(np.float32)

quantizer = ut.VectorQuantizer(options.colors, random_state=0).fit(pixels)
codes = quantizer.encode(pixels)

picture = Image.fromarray(codes.reshape(photo.shape[:2]))
picture.putpalette(quantizer.codebook_.round().astype(np.uint8).tobytes())
picture.save(options.out, "PNG", optimize=True)

error = np.sqrt(np.mean((quantizer.decode(codes) - pixels) ** 2))
print(f"{options.out}: {options.out.stat().st_size:,} bytes, from {photo.nbytes:,} of raw pixels.")
print(f"With {options.colors} colors, a channel is typically off by {error:.1f} of 255.")
