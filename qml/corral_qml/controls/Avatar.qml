import QtQuick
import ".."

Rectangle {
    id: avatar

    required property string name
    property int size: 32

    implicitWidth: size
    implicitHeight: size
    radius: size / 4
    color: Theme.wash(Theme.muted)

    Plain {
        anchors.centerIn: parent
        text: avatar.name ? String.fromCodePoint(avatar.name.codePointAt(0)).toUpperCase() : ""
        size: avatar.size * 0.44
        strong: true
        color: Theme.muted
        Accessible.ignored: true
    }
}
