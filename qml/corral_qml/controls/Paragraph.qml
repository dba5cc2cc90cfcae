import QtQuick
import QtQuick.Layouts
import ".."

Plain {
    Layout.fillWidth: true
    visible: text !== ""
    wrapMode: Text.Wrap
    lineHeight: 1.15
    color: Theme.muted
}
