import QtQuick
import ".."

Icon {
    id: spinner
    name: "loader-circle"
    color: Theme.accent

    // In steps: a smooth turn would repaint 60 times a second for as long as a node is slow.
    Timer {
        interval: 80
        repeat: true
        running: spinner.visible && !Theme.still
        onTriggered: spinner.rotation = (spinner.rotation + 30) % 360
    }
}
