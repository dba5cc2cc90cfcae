import QtQuick
import ".."

Image {
    property string name
    property color color: Theme.muted
    property int size: 16

    source: name ? `image://icon/${name}/${String(color).slice(-6)}` : ""
    sourceSize: Qt.size(size, size)
    Accessible.ignored: true
}
