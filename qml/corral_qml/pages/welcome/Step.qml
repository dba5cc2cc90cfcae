import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: step

    required property var vm
    readonly property var view: vm.view
    property alias title: heading.text
    property alias text: lead.text
    property alias action: forward.text
    property bool inSheet: false  // which then shows the title and the buttons
    default property alias content: body.data
    signal submitted

    function take(): void {
        forward.forceActiveFocus();
    }

    spacing: Theme.l

    Steps {
        Layout.bottomMargin: Theme.s
        names: step.view.steps
        done: step.view.done
    }
    Plain {
        id: heading
        visible: !step.inSheet
        size: Theme.title
        strong: true
        Accessible.role: Accessible.Heading
    }
    Paragraph {
        id: lead
        Layout.topMargin: -Theme.s
    }
    ColumnLayout {
        id: body
        spacing: Theme.l
    }
    TaskStatus {
        view: step.view
    }
    RowLayout {
        visible: !step.inSheet
        Layout.topMargin: Theme.s

        ActionButton {
            text: qsTr("Back")
            enabled: !step.view.busy
            onClicked: step.vm.back()
        }
        Item {
            Layout.fillWidth: true
        }
        ActionButton {
            id: forward
            filled: true
            enabled: !step.view.busy
            onClicked: step.submitted()
        }
    }
}
