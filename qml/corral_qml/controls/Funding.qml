pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."

// Asks for money at an address, and shows it arrive.
ColumnLayout {
    id: funding

    required property var vm
    readonly property var view: vm.view.funding

    spacing: Theme.l

    Paragraph {
        text: funding.view.text
    }
    Receive {
        visible: funding.view.what !== ""
        address: funding.view.address
        what: funding.view.what

        Fact {
            label: qsTr("It holds now")
            text: funding.view.holds
        }
    }
    Output {
        text: funding.view.command
    }
    Notice {
        text: funding.view.caution
    }
    Loader {
        Layout.fillWidth: true
        visible: active
        active: funding.view.assets.length > 0 && !funding.vm.view.locked
        sourceComponent: RowLayout {
            readonly property string result: funding.vm.view.result

            spacing: Theme.s
            onResultChanged: if (result) amount.text = ""  // so that a second click sends nothing

            Field {
                id: amount
                Layout.preferredWidth: 2
                label: qsTr("Fund from my address")
                placeholder: qsTr("Amount")
            }
            Field {
                id: asset
                label: qsTr("Asset")
                options: funding.view.assets
                Component.onCompleted: text = options[0].value
            }
            ActionButton {
                Layout.alignment: Qt.AlignBottom
                text: qsTr("Send")
                enabled: amount.text.trim() !== ""
                onClicked: funding.vm.transfer(amount.text, asset.text)
            }
        }
    }
}
