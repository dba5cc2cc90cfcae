import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Scroll {
    id: page

    required property var vm
    readonly property string step: vm.view.step

    function showStep(): void {
        loader.setSource(Qt.resolvedUrl(`${step[0].toUpperCase()}${step.slice(1)}Step.qml`), { vm });
    }

    maximum: 580
    topPadding: Math.max(Theme.xl, (height - panel.height) * 0.42)
    onStepChanged: showStep()
    Component.onCompleted: if (loader.status === Loader.Null) showStep()

    Panel {
        id: panel
        padding: Theme.xxl

        Part {
            id: loader
            Layout.fillWidth: true
        }
    }
}
