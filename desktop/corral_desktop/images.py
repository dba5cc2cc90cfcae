"""Pictures that QML asks for by name."""

from functools import cache
from importlib.resources import files
from io import BytesIO
from zipfile import ZipFile

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtQuick import QQuickImageProvider
from PySide6.QtSvg import QSvgRenderer


@cache
def _lucide() -> ZipFile:
    return ZipFile(BytesIO((files("lucide") / "lucide.zip").read_bytes()))


def _draw(svg: bytes, size: QSize) -> QImage:
    image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(svg).render(painter)
    return image


def app_icon(size: QSize) -> QImage:
    return _draw((files("corral_resources") / "icon.svg").read_bytes(), size)


class Icons(QQuickImageProvider):
    """`image://icon/NAME/RRGGBB` is a Lucide icon in that colour; `image://icon/corral` is ours."""

    def __init__(self) -> None:
        super().__init__(QQuickImageProvider.ImageType.Image)

    def requestImage(self, path: str, size: QSize, wanted: QSize, /) -> QImage:
        name, _, colour = path.partition("/")
        if name == "corral":
            return app_icon(wanted)
        svg = _lucide().read(f"{name}.svg")
        return _draw(svg.replace(b"currentColor", f"#{colour}".encode()), wanted)


class QrCodes(QQuickImageProvider):
    """`image://qr/TEXT`, a pixel to a module. Dark on light in both themes, as scanners expect."""

    def __init__(self) -> None:
        super().__init__(QQuickImageProvider.ImageType.Image)

    def requestImage(self, text: str, size: QSize, wanted: QSize, /) -> QImage:
        import segno  # warmed in a thread after the first paint

        png = BytesIO()
        segno.make_qr(text).save(png, kind="png")
        return QImage.fromData(png.getvalue())
