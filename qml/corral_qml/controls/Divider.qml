import QtQuick
import QtQuick.Layouts
import ".."

Rectangle {
    property bool upright: false

    Layout.fillWidth: !upright
    Layout.fillHeight: upright
    implicitWidth: 1
    implicitHeight: 1
    color: Theme.divider
}
