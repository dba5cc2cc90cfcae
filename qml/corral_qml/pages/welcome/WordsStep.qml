import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Step {
    id: step

    title: qsTr("Write down your 24 words")
    text: qsTr("They are the key to every wallet, and the only way back if this computer is lost. Keep them on paper, in this order.")
    action: qsTr("I have written them down")
    onSubmitted: vm.written()
    Component.onCompleted: take()

    GridLayout {
        rows: 6
        flow: GridLayout.TopToBottom
        rowSpacing: 6
        columnSpacing: 6

        Repeater {
            model: step.view.words

            Rectangle {
                id: cell
                required property int index
                required property string modelData

                Layout.fillWidth: true
                implicitHeight: 32
                radius: Theme.controlRadius
                color: Theme.canvas

                Plain {
                    width: Theme.xl
                    anchors.verticalCenter: parent.verticalCenter
                    horizontalAlignment: Text.AlignRight
                    text: cell.index + 1
                    size: Theme.small
                    color: Theme.muted
                }
                Plain {
                    objectName: `word${cell.index + 1}`
                    x: 34
                    anchors.verticalCenter: parent.verticalCenter
                    text: cell.modelData
                    mono: true
                }
            }
        }
    }
    Notice {
        text: qsTr("Whoever sees these words can take all the money. Don't photograph them or give them to an agent.")
    }
}
