"""Times whole runs of Hamlet, start-up and files included: many small images, and one vast one."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
from run import BUILD, make_image


def measure(title: str, command: list[str], pixels: int, folder: Path) -> None:
    paths = {"GDAL_DRIVER_PATH": str(BUILD.resolve() / "gdalplugins"), "GDAL_CACHEMAX": "256"}
    start = time.perf_counter()
    # The peak that getrusage() gives for a child starts from its parent's.
    with subprocess.Popen(command, cwd=folder, env=os.environ | paths) as process:
        peak = 0
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")
            peak = int(status[1].split()[0]) if len(status) > 1 else peak
            time.sleep(0.01)
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise SystemExit(f"{title}: {command[0]} failed")
    pace = seconds * 1e9 / pixels
    print(f"{title}: {seconds:.2f} s, {pace:,.1f} ms a megapixel, peak {peak >> 10} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--projections", default="55")
    parser.add_argument("--images", type=int, default=2000, help="how many small ones")
    parser.add_argument("--side", type=int, default=10000, help="of the vast one")
    arguments = parser.parse_args()
    side, device, projections = arguments.side, arguments.device, arguments.projections
    hamlet = [str(BUILD.resolve() / "bin/hamlet"), "psrm", "--quiet", "--overwrite", "-o", "f.npy"]
    hamlet += ["--device", device, "--projections", projections]
    image = make_image(512)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        names = [f"{number}.pgm" for number in range(arguments.images)]
        for small in (64, 256):
            for number, path in enumerate(names):
                cv2.imwrite(str(folder / path), image[number % small :][:small, :small])
            title = f"hamlet psrm, {len(names)} images of {small} x {small}"
            measure(title, hamlet + names, len(names) * small**2, folder)

        vast = cv2.copyMakeBorder(image, 0, side, 0, side, cv2.BORDER_REFLECT)[:side, :side]
        cv2.imwrite(str(folder / "vast.pgm"), vast)
        measure(f"hamlet psrm, {side} x {side}", [*hamlet, "vast.pgm"], side**2, folder)
        for square in (256, side):
            options = f"device={device}&projections={projections}&psrm_size={square}"
            command = ["gdal_translate", "-q", f"hamlet://vast.pgm?product=psrm&{options}", "f.tif"]
            measure(f"gdal_translate, the same in squares of {square}", command, side**2, folder)


if __name__ == "__main__":
    main()
