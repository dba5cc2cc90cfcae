import QtQuick
import "../.."
import "../../controls"

// What one tab of the settings shows.
Scroll {
    required property var vm
    readonly property var view: vm.view

    maximum: 860
    topPadding: Theme.l
}
