import QtQuick
import QtQuick.Layouts
import "../../controls"

Section {
    id: section

    Panel {
        Setting {
            label: qsTr("Appearance")

            Choice {
                Layout.fillWidth: false
                label: qsTr("Appearance")
                model: section.view.themes
                value: section.view.theme
                onChosen: value => section.vm.setTheme(value)
            }
        }
        Divider {}
        Check {
            text: qsTr("Notify me of new requests. Amounts are left out while locked.")
            checked: section.view.notifications
            onToggled: section.vm.setNotifications(checked)
        }
        Check {
            text: qsTr("Start when I log in, in the tray and locked.")
            enabled: !section.view.demo
            checked: section.view.atLogin
            onToggled: {
                section.vm.setAtLogin(checked);
                checked = Qt.binding(() => section.view.atLogin);
            }
        }
        Divider {}
        Setting {
            label: qsTr("Doctor")
            text: qsTr("Names what is wrong with your set-up, and how to mend it.")

            ActionButton {
                text: qsTr("Run checks")
                enabled: !section.view.locked
                onClicked: section.vm.doctor()
            }
        }
    }
    Caption {
        text: section.view.about
        wrapMode: Text.Wrap
    }
}
