pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    width: 600
    title: qsTr("Add an agent")
    onOpened: server.forceActiveFocus()

    Panel {
        visible: unfinished.items.length > 0

        Entries {
            id: unfinished
            items: dialog.view.unfinished
            onActed: (action, key) => dialog.vm.act(action, key)
        }
    }
    ColumnLayout {
        spacing: Theme.s

        Option {
            id: server
            primary: true
            symbol: "server"
            text: qsTr("On a server")
            explanation: qsTr("Any Linux machine that you reach over SSH. No port is opened.")
            onClicked: dialog.vm.deploy(false)
        }
        Option {
            symbol: "cloud"
            text: qsTr("On a leased machine")
            explanation: qsTr("From Akash or Evernode, with no server of your own. You see the price first.")
            onClicked: dialog.vm.lease()
        }
        Option {
            visible: dialog.view.canHost
            symbol: "laptop"
            text: qsTr("On this computer")
            explanation: qsTr("As a user of its own, apart from your keys. It takes sudo.")
            onClicked: dialog.vm.deploy(true)
        }
        Option {
            symbol: "link"
            text: qsTr("With a pairing code")
            explanation: qsTr("For a daemon that is already running.")
            onClicked: dialog.vm.pair()
        }
    }
}
