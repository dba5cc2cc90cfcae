import QtQuick
import QtQuick.Layouts
import ".."

Plain {
    Layout.fillWidth: true
    size: Theme.small
    font.weight: Font.Medium
    color: Theme.muted
}
