import QtQuick
import QtQuick.Templates as T
import ".."

// Shown whenever there is more to see, so that nothing hides below the fold unannounced.
T.ScrollBar {
    id: bar

    implicitWidth: 10
    padding: 2
    minimumSize: 0.06
    hoverEnabled: true
    visible: size < 1
    contentItem: Rectangle {
        radius: 3
        color: Qt.alpha(Theme.outline, bar.pressed || bar.hovered ? 0.9 : 0.5)
    }
}
